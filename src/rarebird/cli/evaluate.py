"""The `evaluate` and `legacy` commands."""

from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import click
import msgspec

from rarebird.cli.options import column_options, json_option, open_client, project_option
from rarebird.cli.output import print_status
from rarebird.errors import InvalidInput

_BINARY_FILE = click.File("rb")


def _get_file_name(file: BinaryIO) -> str:
    name = getattr(file, "name", None)
    return name if isinstance(name, str) and name != "<stdin>" else "-"


def _predict_posts(
    data: bytes, name: str, project: str | None, text_column: str | None, id_column: str | None
) -> tuple[bytes, set[str]]:
    """Score a file of posts, and return the output of `predict --scores` and the post ids."""
    from rarebird.posts.formats import read_posts
    from rarebird.posts.inputs import raise_if_rejected

    batches = list(read_posts(BytesIO(data), name, text_column=text_column, id_column=id_column))
    raise_if_rejected([rejected for batch in batches for rejected in batch.rejected])
    posts = [post for batch in batches for post in batch.posts]
    with open_client(project) as client:
        lines = [
            line for response in client.predict_batches(posts, scores=True) for line in response.result_lines
        ]
    return b"".join(lines), {post.id for post in posts}


@click.command("evaluate")
@click.argument("file", type=_BINARY_FILE)
@click.option(
    "--gold", type=_BINARY_FILE, required=True, help="A table of id, scenario, and perhaps entity and label."
)
@click.option("--baseline", type=_BINARY_FILE, help="Another method's predictions, to compare with.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw precision and recall in this PNG file.",
)
@click.option("--precision", default=0.8, show_default=True, help="The precision at which to report recall.")
@click.option(
    "--reviewed-only", is_flag=True, help="What the gold file does not answer is unknown, not a no."
)
@column_options
@json_option
@project_option
def evaluate_file(
    file: BinaryIO,
    gold: BinaryIO,
    baseline: BinaryIO | None,
    plot: Path | None,
    precision: float,
    reviewed_only: bool,
    as_json: bool,
    project: str | None,
    **columns: str | None,
) -> None:
    """Measure predictions against gold answers.

    FILE holds posts, which the live release scores, or the output of `rarebird predict --scores`.
    """
    from rarebird.evaluation import report, text
    from rarebird.evaluation.files import is_predictions_file, read_predictions
    from rarebird.evaluation.plots import plot_precision_recall
    from rarebird.review_file import read_gold, read_reviews

    if plot and plot.suffix.lower() != ".png":
        raise InvalidInput(f"The plot is a PNG image, so end `{plot}` in .png.")
    # A list of positives with no label column has no negatives, and would give every method precision 1.
    gold_reviews = (read_reviews if reviewed_only else read_gold)(gold.read(), _get_file_name(gold))
    data = file.read()
    if not is_predictions_file(BytesIO(data), _get_file_name(file)):
        data, post_ids = _predict_posts(data, _get_file_name(file), project, **columns)
        all_gold_reviews, gold_reviews = gold_reviews, report.filter_gold_by_post_ids(gold_reviews, post_ids)
        if omitted_count := len(all_gold_reviews) - len(gold_reviews):
            print_status(
                f"{omitted_count:,} gold answers are of posts that are not in the file, and are left out."
            )
    predictions = read_predictions(BytesIO(data), _get_file_name(file))
    baseline_predictions = read_predictions(baseline, _get_file_name(baseline)) if baseline else None
    evaluations = report.evaluate_predictions(
        predictions, gold_reviews, baseline_predictions, reviewed_only, precision
    )
    if not evaluations:
        raise InvalidInput("Both files are empty. Make predictions with `rarebird predict FILE --scores`.")
    for warning in text.iter_evaluation_warnings(evaluations, predictions, gold_reviews):
        print_status(warning)
    if as_json:
        click.echo(msgspec.json.Encoder().encode_lines(map(text.evaluation_to_dict, evaluations)), nl=False)
    else:
        click.echo(text.format_evaluations(evaluations))
    if plot:
        try:
            plot.write_bytes(plot_precision_recall(evaluations))
        except OSError as error:
            raise InvalidInput(
                f"`{plot}` cannot be written ({error.strerror}). Choose another path."
            ) from None


@click.command("legacy")
@click.argument("rules", type=_BINARY_FILE)
@click.argument("posts", type=_BINARY_FILE)
@click.option(
    "--entities", type=_BINARY_FILE, help="Predict for each of these entities that a post mentions."
)
def run_legacy_rules(rules: BinaryIO, posts: BinaryIO, entities: BinaryIO | None) -> None:
    """Run legacy RULES (JSON) on POSTS with their own scores and thresholds.

    Prints JSON Lines for `rarebird evaluate --baseline`.
    """
    from rarebird.posts.candidates import Candidates
    from rarebird.posts.entity_file import read_entities
    from rarebird.posts.formats import read_posts
    from rarebird.posts.mentions import MentionFinder
    from rarebird.posts.names import merge_entities
    from rarebird.rules.legacy import LegacyEngine, read_legacy_rules

    engine, encoder = LegacyEngine(read_legacy_rules(rules.read())), msgspec.json.Encoder()
    mention_finder = (
        MentionFinder(merge_entities(read_entities(entities.read(), _get_file_name(entities))))
        if entities
        else None
    )
    for batch in read_posts(posts, _get_file_name(posts)):
        for rejected in batch.rejected:
            print_status(f"Refused line {rejected.line}: {rejected.error}")
        click.echo(
            encoder.encode_lines(engine.predict(Candidates.from_posts(batch.posts, mention_finder))), nl=False
        )
