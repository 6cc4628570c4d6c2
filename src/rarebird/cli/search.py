"""The `posts search` command."""

from typing import TYPE_CHECKING

import click

from rarebird.cli.options import json_option, pass_client
from rarebird.cli.output import highlight_spans, print_table

if TYPE_CHECKING:
    from rarebird.client import Client


@click.command("search")
@click.argument("sentence")
@click.option("-n", default=10, help="How many posts to show.")
@json_option
@pass_client
def search_posts(client: Client, sentence: str, n: int, as_json: bool) -> None:
    """Find the posts nearest in meaning to SENTENCE, in the corpus and recent traffic."""
    print_table(
        client.search_posts(sentence, n),
        as_json,
        lambda hit: {"score": hit.score, "id": hit.id, "text": highlight_spans(hit.text)},
        "No post is similar to this sentence.",
    )
