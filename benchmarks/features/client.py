"""Time each feature of the services, in table order: twice over REST, then once as a CLI command."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from benchmarks.business import load_posts
from benchmarks.features.files import SCENARIO, DatasetFiles, Timings
from benchmarks.report import measure_seconds
from benchmarks.stacks import create_stack
from rarebird.client import Client
from rarebird.client.backup import create_backup
from rarebird.rules.rule import ANCHOR, Rule
from rarebird.schemas.alerts import MuteKind
from tests.stack import Stack

RUN_LABELS = ("first", "again", "command")
Feature = tuple[str, Callable[[], object] | None, list[object]]


def iter_features(
    stack: Stack, client: Client, files: DatasetFiles, output_directory: Path
) -> Iterator[Feature]:
    """Yield (name, REST call, CLI arguments). The setup between two yields is not timed."""
    counter, scenario_option = count(), ["--scenario", SCENARIO]
    next_post = partial(client.select_next_posts, SCENARIO), ["next", *scenario_option]
    preview = (
        lambda: client.preview_pattern(f"deal|bid{next(counter)}", SCENARIO),
        ["rules", "preview", "sale|offer"],
    )
    yield (
        "Import posts",
        partial(client.import_posts, files.train),
        ["posts", "import", files.train, "--project", "other"],
    )
    yield "Import the sheet", partial(client.import_sheet, files.sheet), ["rules", "import", files.sheet]
    client.train()
    client.ingest(files.stream)
    yield "Status", client.get_status, ["status"]
    yield "Preview", *preview
    yield "Analysis", client.analyse_rules, ["rules", "analyze"]
    yield "`next`", *next_post
    yield "Suggestions", partial(client.suggest_rules, SCENARIO), ["rules", "suggest", *scenario_option]
    yield (
        "Add a rule",
        lambda: client.add_rules([Rule(SCENARIO, ANCHOR, 1, f"snaps up|bid{next(counter)}")]),
        ["rules", "add", "swallows", *scenario_option],
    )
    yield "`next` after that", *next_post
    yield "Compare sheets", client.diff_sheets, ["rules", "diff"]
    yield "Export the sheet", client.export_sheet, ["rules", "export", output_directory / "rules.xlsx"]
    yield (
        "Choose reviews",
        partial(client.select_next_reviews, SCENARIO),
        ["reviews", "next", *scenario_option],
    )
    review_records = [
        {"id": item.id, "scenario": SCENARIO, "label": "yes"} for item in client.select_next_reviews(SCENARIO)
    ]
    (reviews_file := output_directory / "reviews.json").write_bytes(msgspec.json.encode(review_records))
    yield "Import reviews", partial(client.import_reviews, reviews_file), ["reviews", "import", reviews_file]
    yield "Export reviews", client.export_reviews, ["reviews", "export"]
    yield "Plan an audit", partial(client.plan_audit, SCENARIO), ["reviews", "audit", *scenario_option]
    yield (
        "Draw an audit",
        partial(client.select_next_reviews, SCENARIO, audit=True),
        ["reviews", "next", "--audit", *scenario_option],
    )
    client.promote_release(client.train().id)
    yield "List releases", client.list_releases, ["releases", "list"]
    yield "Compare releases", partial(client.compare_releases, 1, 2), ["releases", "compare", 1, 2]
    yield "Promote", lambda: client.promote_release(1 + next(counter) % 2), ["releases", "promote"]
    yield (
        "Set a target",
        partial(client.set_target, SCENARIO, 0.7),
        ["releases", "target", 0.75, *scenario_option],
    )
    yield "Export labels", client.export_labels, ["releases", "labels", output_directory / "labels.parquet"]
    yield "List alerts", lambda: list(client.iter_alerts()), ["alerts"]
    yield (
        "Export alerts",
        partial(client.export_alerts, "xlsx"),
        ["alerts", "export", output_directory / "alerts.xlsx"],
    )
    yield "Stories", client.list_stories, ["alerts", "stories"]
    yield (
        "Mute",
        lambda: client.add_mute(MuteKind.PATTERN, f"bid{next(counter)}"),
        ["mutes", "add", "pattern", "sale"],
    )
    yield "Drift", client.get_drift, ["drift"]
    (scores_file := output_directory / "scores.jsonl").write_text(
        stack.run_cli("predict", files.stream, "--scores").stdout, "utf-8"
    )
    yield "Evaluate", None, ["evaluate", scores_file, "--gold", files.gold]
    ids = (post.id for post in load_posts(files.train))
    yield "Delete a post", lambda: client.delete_posts([next(ids)]), ["posts", "delete", next(ids)]
    yield "Preview after that", *preview
    yield "`next` after that", *next_post
    yield (
        "Import entities",
        partial(client.import_entities, files.entities),
        ["entities", "import", files.entities],
    )
    yield "Count their mentions", client.get_entity_hits, ["entities", "hits"]
    yield "`next` after that", *next_post
    yield (
        "Back up",
        partial(create_backup, output_directory / "backup", stack.url, stack.key),
        ["backup", output_directory / "backup"],
    )


def measure_features(files: DatasetFiles) -> Timings:
    """Start a stack, and yield each feature's timings."""
    with TemporaryDirectory() as output_directory:
        with create_stack() as stack, stack, stack.create_client("default") as client:
            for name, call, command in iter_features(stack, client, files, Path(output_directory)):
                runs = call, call, partial(stack.run_cli, *command)
                yield name, [measure_seconds(run) if run else None for run in runs]
        with create_stack() as stack, stack:
            yield (
                "Restore",
                [
                    None,
                    None,
                    measure_seconds(partial(stack.run_cli, "restore", Path(output_directory) / "backup")),
                ],
            )
