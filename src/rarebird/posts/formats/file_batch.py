"""Batches that are read from a file, and the inference of a date order from all of the file's times."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from rarebird.errors import InvalidInput
from rarebird.formatting import format_count
from rarebird.posts.post import Batch
from rarebird.posts.times import DateOrder, detect_date_order, needs_date_order, parse_time
from rarebird.tables.read_log import ReadLog, quote_value

MAX_HELD_POSTS = 500_000


@dataclass
class FileBatch(Batch):
    """A batch of a file. All batches of the file share `log`, which is complete after the last one."""

    log: ReadLog = field(default_factory=ReadLog, compare=False)
    time_cells: list[tuple[int, str]] = field(default_factory=list, compare=False)
    """The index in `posts` and the original text of each time that is unreadable or a `NUMERIC_DATE`."""
    logged_keys: set[tuple[str, ...]] = field(default_factory=set, compare=False)
    """The key sets of JSON objects that are already in `log`."""


class TimeResolver:
    """Fills in the times that depend on the date order, which is inferred unless `date_order` is set."""

    def __init__(self, log: ReadLog, date_order: DateOrder | None) -> None:
        self._log, self._date_order = log, date_order
        self._detected_orders: set[DateOrder] = set()
        # By whether the time is ambiguous, as opposed to unreadable.
        self._failure_counts = Counter[bool]()
        self._first_failures: dict[bool, str] = {}

    def resolve_batches(self, batches: Iterable[FileBatch], max_held_posts: int) -> Iterator[FileBatch]:
        """Yield `batches` in order. Up to `max_held_posts` posts wait for a date that shows the order."""
        held_batches: list[FileBatch] = []
        held_post_count, has_ambiguous_date = 0, False
        for batch in batches:
            held_batches.append(batch)
            held_post_count += len(batch.posts) + len(batch.rejected)
            for _, text in batch.time_cells:
                if order := detect_date_order(text):
                    self._detected_orders.add(order)
                has_ambiguous_date = has_ambiguous_date or needs_date_order(text)
            is_order_pending = has_ambiguous_date and not (self._date_order or self._detected_orders)
            if not is_order_pending or held_post_count > max_held_posts:
                yield from map(self._fill_times, held_batches)
                held_batches, held_post_count, has_ambiguous_date = [], 0, False
        yield from map(self._fill_times, held_batches)
        self._write_log()

    def _get_date_order(self) -> DateOrder | None:
        return self._date_order or (min(self._detected_orders) if len(self._detected_orders) == 1 else None)

    def _fill_times(self, batch: FileBatch) -> FileBatch:
        date_order, updated_posts = self._get_date_order(), {}
        for index, text in batch.time_cells:
            if (post := batch.posts[index]).created_at:
                continue
            try:
                created_at = parse_time(text, date_order)
            except InvalidInput:
                is_ambiguous = not date_order and needs_date_order(text)
                self._failure_counts[is_ambiguous] += 1
                if is_ambiguous not in self._first_failures:
                    self._first_failures[is_ambiguous] = (
                        f"line {batch.line_numbers[index]}: {quote_value(text)}"
                    )
            else:
                batch.posts[index] = updated_posts[post] = msgspec.structs.replace(
                    post, created_at=created_at
                )
        batch.edits = [updated_posts.get(post, post) for post in batch.edits]
        return batch

    def _write_log(self) -> None:
        if len(self._detected_orders) > 1:
            self._log.add_warning("Some dates have the day first, and others the month. Check the file.")
        elif self._detected_orders and not self._date_order:
            self._log.add_remark(f"Dates were read as {self._get_date_order()}.")
        for is_ambiguous, count in self._failure_counts.items():
            cause, remedy = (
                ("could have its day or its month first", "Choose with --date-order, and repeat the import")
                if is_ambiguous
                else ("cannot be read", "Write it as 2024-02-01 09:30")
            )
            self._log.add_warning(
                f"The time of {format_count(count, 'post')} was left out: it {cause} "
                f"({self._first_failures[is_ambiguous]}). {remedy}."
            )
