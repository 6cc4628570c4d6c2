"""The `posts` and `entities` commands."""

from typing import TYPE_CHECKING

import click

from rarebird.cli.options import (
    column_options,
    date_order_option,
    json_option,
    pass_client,
    resolve_file_argument,
)
from rarebird.cli.output import print_import_report, print_json, print_status, print_table, write_export
from rarebird.errors import NotFound
from rarebird.formatting import format_count
from rarebird.posts.entity import build_name_resolver

if TYPE_CHECKING:
    from rarebird.client import Client


@click.group()
def posts() -> None:
    """The posts that a project learns from."""


@posts.command("import")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
@column_options
@date_order_option
@json_option
@pass_client
def import_posts(client: Client, files: tuple[str, ...], as_json: bool, **options: str | None) -> None:
    """Add the posts in FILES. Each file is stored whole or not at all."""
    for file in files:
        print_import_report(file, client.import_posts(resolve_file_argument(file), **options), as_json)


@posts.command("delete")
@click.argument("ids", nargs=-1, required=True)
@json_option
@pass_client
def delete_posts(client: Client, ids: tuple[str, ...], as_json: bool) -> None:
    """Remove posts from the corpus, the audit pool and the alerts, for good."""
    report = client.delete_posts(ids)
    if as_json:
        print_json(report)
    print_status(
        f"No post or alert with {'these ids' if len(ids) > 1 else 'this id'} is kept, now or later. "
        f"{format_count(report.removed, 'post')} left the corpus."
    )


@posts.command("set-aside")
@json_option
@pass_client
def list_dead_letters(client: Client, as_json: bool) -> None:
    """Show input from live sources that could not be read or scored."""
    print_table(
        client.list_dead_letters(),
        as_json,
        lambda dead_letter: {
            "at": dead_letter.at,
            "source": dead_letter.source,
            "error": dead_letter.error,
            "text": dead_letter.text,
        },
    )


@click.group()
def entities() -> None:
    """The companies or other subjects that a project tracks. Edits apply at once."""


@entities.command("import")
@click.argument("file")
@click.option("--replace", is_flag=True, help="Drop the entities that FILE does not list.")
@json_option
@pass_client
def import_entities(client: Client, file: str, replace: bool, as_json: bool) -> None:
    """Add the names, aliases, handles, tickers and groups in FILE. Rows of one company merge."""
    print_import_report(file, client.import_entities(resolve_file_argument(file), replace), as_json)


@entities.command("list")
@json_option
@pass_client
def list_entities(client: Client, as_json: bool) -> None:
    """List the entities."""
    print_table(
        client.get_entities().entities,
        as_json,
        lambda entity: {
            "name": entity.name,
            "tickers": " ".join(entity.tickers),
            "handles": " ".join(entity.handles),
            "groups": "; ".join(entity.groups),
            "aliases": "; ".join(entity.aliases),
        },
    )


@entities.command("export")
@click.argument("file")
@pass_client
def export_entities(client: Client, file: str) -> None:
    """Write the entities to FILE: .csv, .xlsx, .jsonl or .parquet."""
    write_export(file, client.export_entities)


@entities.command("history")
@json_option
@pass_client
def list_entity_versions(client: Client, as_json: bool) -> None:
    """List the latest versions of the entity list."""
    print_table(
        client.list_entity_versions(),
        as_json,
        lambda version: {
            name: getattr(version, name) for name in ("version", "entities", "who", "at", "changes")
        },
    )


@entities.command("restore")
@click.argument("version", type=click.IntRange(0))
@json_option
@pass_client
def restore_entities(client: Client, version: int, as_json: bool) -> None:
    """Save an earlier VERSION of the entity list as its next version."""
    print_import_report(f"Version {version}", client.restore_entities(version), as_json)


@entities.command("hits")
@click.option("--untracked", is_flag=True, help="Show instead the frequent tags that no entity claims.")
@json_option
@pass_client
def show_entity_hits(client: Client, untracked: bool, as_json: bool) -> None:
    """Show how many posts mention each entity."""
    hits = client.get_entity_hits()
    print_table(
        hits.untracked if untracked else hits.entities,
        as_json,
        lambda count: {"posts": count.posts, "name": count.name},
    )
    if hits.untracked and not untracked:
        tags = ", ".join(f"{count.name} ({count.posts:,})" for count in hits.untracked[:8])
        print_status(f"Frequent untracked tags: {tags}.")


@entities.command("remove")
@click.argument("names", nargs=-1, required=True)
@pass_client
def remove_entities(client: Client, names: tuple[str, ...]) -> None:
    """Stop tracking the entities with these NAMES, handles or tickers."""
    entity_list = client.get_entities()
    removed_names = dict(zip(map(build_name_resolver(entity_list.entities), names), names, strict=True))
    if None in removed_names:
        raise NotFound(f"No entity is named `{removed_names[None]}`. See `rarebird entities list`.")
    remaining = [entity for entity in entity_list.entities if entity.name not in removed_names]
    for note in client.save_entities(remaining, replace=True, base_version=entity_list.version).notes:
        print_status(note)
