"""Reading and writing review files, and reading the gold labels for an evaluation."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from rarebird.errors import InvalidInput
from rarebird.posts.formats.flat import POST_ID_HEADERS
from rarebird.posts.normalise import clean_text
from rarebird.posts.times import DateOrder, detect_date_order, parse_time
from rarebird.review import Label, Review
from rarebird.schemas.releases import ReviewItem
from rarebird.tables import ColumnSchema, Row, parse_rows, read_rows, write_table
from rarebird.tables.columns import parse_id, to_text

MAX_REVIEW_BYTES = 256 * 2**20
MAX_REVIEWS = 1_000_000

_COLUMNS = ColumnSchema(
    {
        "id": POST_ID_HEADERS,
        "scenario": "scenario > business_scenario",
        "label": "label > labels gold_label true_label > answer verdict > gold truth correct relevant",
        "entity": "entity > company",
        "draw": "draw",
        "reviewer": "reviewer",
        "reviewed_at": "reviewed_at",
        "text": "text",
        "author": "author",
        "created_at": "created_at > at",
        "link": "link",
    },
    required=["id", "scenario"],
)
_LABEL_BY_TEXT = (
    dict.fromkeys(["yes", "y", "true", "1", "+1", "1.0", "positive", "pos"], Label.YES)
    | dict.fromkeys(["no", "n", "false", "0", "-1", "0.0", "negative", "neg"], Label.NO)
    | dict.fromkeys(["skip", "skipped", "unsure", "?"], Label.SKIP)
)


def read_reviews(data: bytes, name: str = "", notes: list[str] | None = None) -> list[Review]:
    """Return the labeled rows in file order. Raises `InvalidInput` if a row is invalid or none is labeled."""
    rows = read_rows(data, name, _COLUMNS, MAX_REVIEW_BYTES, MAX_REVIEWS, notes)
    date_order = _infer_date_order(rows)
    reviews = parse_rows(rows, lambda cells: _parse_review(cells, date_order), "file of reviews")
    if not reviews:
        raise InvalidInput(
            "The file holds no reviews. Give each row an id, a scenario and a label (yes or no)."
        )
    return reviews


def read_gold(data: bytes, name: str = "") -> list[Review]:
    """Read gold labels in the format of `read_reviews`. With no label column, every row is labeled yes.

    Raises `InvalidInput` if a row is invalid, or if the labels appear to be under an unrecognised header.
    """
    rows = read_rows(data, name, _COLUMNS, MAX_REVIEW_BYTES, MAX_REVIEWS)
    default_cells = {} if any("label" in row.cells for row in rows) else {"label": "yes"}
    if default_cells and _has_unrecognised_label_column(rows):
        raise InvalidInput(
            "The gold file has no `label` column, but one that reads as yes and no. "
            "Name that one `label`, or remove it if every row is a yes."
        )
    date_order = _infer_date_order(rows)
    return parse_rows(rows, lambda cells: _parse_review(cells | default_cells, date_order), "gold file")


def write_review_items(items: Iterable[ReviewItem], format: str) -> bytes:
    """Return a table with an empty label column and no scores, for `read_reviews` once it is labeled."""
    return write_table(map(vars, items), ("label", "scenario", "entity", "text", "id", "draw"), format)


def _has_unrecognised_label_column(rows: Sequence[Row]) -> bool:
    """Return whether a column other than the id contains only label values, including at least one no."""
    rows = [row for row in rows if row.values]
    post_ids = [row.cells.get("id") for row in rows]
    for column in zip(*(map(to_text, row.values) for row in rows), strict=False):
        labels = {_LABEL_BY_TEXT.get(cell.strip().casefold()) for cell in set(column) if cell.strip()}
        if None not in labels and Label.NO in labels and list(column) != post_ids:
            return True
    return False


def _infer_date_order(rows: Sequence[Row]) -> DateOrder | None:
    times = (row.cells.get(field, "") for row in rows for field in ("reviewed_at", "created_at"))
    orders = set(map(detect_date_order, times)) - {None}
    return orders.pop() if len(orders) == 1 else None


def _parse_review(cells: dict[str, str], date_order: DateOrder | None) -> Review | None:
    """Return the review in `cells`, or `None` if the row has no label."""
    # PostgreSQL cannot store a NUL.
    cells = {field: cell.replace("\0", " ") for field, cell in cells.items()}
    nonblank_cells = {field: cell.strip() for field, cell in cells.items() if cell.strip()}
    if "label" not in nonblank_cells:
        return None
    label = _LABEL_BY_TEXT.get(nonblank_cells["label"].casefold().rstrip("."))
    if label is None:
        raise InvalidInput(f"the label `{nonblank_cells['label'][:30]}` is unknown; type yes, no or skip")
    for field in _COLUMNS.required:
        if field not in nonblank_cells:
            raise InvalidInput(f"the {field} is empty; fill it in, or remove the row")
    # Training does not use `created_at`, so an ambiguous timestamp must not invalidate the file.
    created_at = None
    with suppress(InvalidInput):
        created_at = parse_time(nonblank_cells.get("created_at"), date_order)
    return Review(
        parse_id(nonblank_cells["id"]),
        clean_text(nonblank_cells["scenario"]).strip(),
        label,
        entity=clean_text(nonblank_cells.get("entity", "")).strip() or None,
        draw=nonblank_cells.get("draw"),
        reviewer=nonblank_cells.get("reviewer"),
        reviewed_at=parse_time(nonblank_cells.get("reviewed_at"), date_order),
        text=cells.get("text") or None,
        author=nonblank_cells.get("author", "").lstrip("@") or None,
        created_at=created_at,
        link=nonblank_cells.get("link"),
    )
