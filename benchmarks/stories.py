"""Lost and repeated notifications: `python -m benchmarks.stories DATA --cache DIRECTORY [--tuning]`.

The alerts are those of M&A, Partnership and Product Launch on stocknet. An event is one entity's alerts about
one subject of sheets/deals.toml, from one development to the next; the labels are model-labelled. Half of the
subjects, by a hash of their names, are for tuning. An event is lost if none of its alerts starts a story.

Few events overlap in 27 months, so the "crowded" stream shifts every subject's start into 14 days. The
"look-alike" stream repeats each real post with five invented counterparts, and adds products in one wording.
"""

import re
import tomllib
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

import msgspec

from benchmarks.business import BusinessDataset, load_posts
from benchmarks.report import create_parser, print_header, print_row
from rarebird.detector import Detector
from rarebird.monitoring.phrases import EntityDirectory
from rarebird.monitoring.signatures import analyze_alert
from rarebird.monitoring.stories import StoryIndex
from rarebird.posts.entity_file import read_entities
from rarebird.posts.names import merge_entities
from rarebird.posts.normalise import normalise
from rarebird.rules.rule import Rule
from rarebird.rules.sheet_file import read_sheet
from rarebird.sample import sample_file
from rarebird.schemas.results import Explanation, FiredRule, Result, Span

SUBJECT_PATTERNS = tomllib.loads((Path(__file__).parent / "sheets" / "deals.toml").read_text())
DEVELOPMENT_TIMES = {
    subject: [datetime.fromisoformat(str(time)).replace(tzinfo=UTC).timestamp() for time in times]
    for subject, times in SUBJECT_PATTERNS.pop("developments").items()
}
DAY_SECONDS = 24 * 3600
CROWDED_PERIOD_SECONDS = 14 * DAY_SECONDS
INVENTED_NAMES = ["Podly", "Harrowgate Freight", "Blue River", "Quillon", "Blue Summit"]
PRODUCTS = ["electric truck", "electric scooter", "music service", "video service", "Falcon 5", "Falcon 6"]
PRODUCT_WORDINGS = [
    "Acme unveils new {}",
    "Acme launches its {} in Detroit today",
    "RT @wire: Acme introduces {}, shares rise - Wire News",
    "Acme Debuts {} At Annual Developer Conference",
    "BREAKING: Acme rolls out a {} for small businesses #tech",
    "Acme and Bolt launch {}",
    "Acme CEO Jane Marrow unveils {} priced at $499",
    "Acme to launch {} with Bolt next year",
]


@dataclass(frozen=True)
class TimedAlert:
    """An alert at the Unix time `posted_at`. `subject` is None if it has no label."""

    result: Result
    posted_at: float
    subject: str | None = None
    development_index: int = 0


def load_rules(data_directory: Path) -> list[Rule]:
    """Return the M&A rules of `business`, and the other rules of the bundled sample."""
    sample_rules = read_sheet(sample_file("rules.xlsx").read_bytes())
    return [rule for rule in BusinessDataset(data_directory).rules if rule.scenario == "M&A"] + [
        rule for rule in sample_rules if rule.scenario != "M&A"
    ]


def predict_alerts(data_directory: Path) -> list[TimedAlert]:
    """Fit the rules on stocknet, and return the alerts on the same posts."""
    posts = {post.id: post for post in load_posts(data_directory / "mentions" / "stocknet.jsonl.gz")}
    entities_file = data_directory / "mentions" / "companies.csv"
    detector = Detector(load_rules(data_directory), entities_file, "none", "none").fit(posts.values())
    return [
        TimedAlert(result, datetime.fromisoformat(posts[result.id].created_at).timestamp())
        for result in detector.predict(posts.values())
    ]


def find_subject(scenario: str, text: str) -> str | None:
    """Return the first subject of `scenario` whose pattern matches `text`."""
    text, patterns = normalise(text), SUBJECT_PATTERNS[scenario]
    return next((name for name, pattern in patterns.items() if re.search(pattern, text, re.I)), None)


def label_alert(alert: TimedAlert) -> TimedAlert:
    """Set the subject of `alert`, and the number of its developments that precede it."""
    subject = find_subject(alert.result.scenario, alert.result.text)
    development_index = bisect_right(DEVELOPMENT_TIMES.get(subject, []), alert.posted_at)
    return replace(alert, subject=subject, development_index=development_index)


def is_for_tuning(subject: str) -> bool:
    """Return whether `subject` is in the tuning half. Look-alikes share the half of their original."""
    return zlib.crc32(subject.partition("\t")[0].encode()) % 2 == 0


def compress_timeline(alerts: Sequence[TimedAlert]) -> Iterator[TimedAlert]:
    """Shift each subject to start within `CROWDED_PERIOD_SECONDS`, and drop alerts that have no label."""
    start_times: dict[str, float] = {}
    for alert in alerts:
        if alert.subject:
            start = start_times.setdefault(alert.subject, alert.posted_at)
            yield replace(alert, posted_at=alert.posted_at - start + start % CROWDED_PERIOD_SECONDS)


def replace_text(result: Result, start: int, end: int, replacement: str) -> Result:
    """Replace the characters [start, end) of `result.text`, and shift the spans after them."""

    def shift_spans(spans: list[Span]) -> list[Span]:
        shift = len(replacement) - (end - start)
        later_spans = [Span(span.start + shift, span.end + shift) for span in spans if span.start >= end]
        return [span for span in spans if span.end <= start] + later_spans

    rules = [replace(rule, spans=shift_spans(rule.spans)) for rule in result.why.rules]
    why = replace(result.why, rules=rules, entity_spans=shift_spans(result.why.entity_spans))
    return replace(result, text=result.text[:start] + replacement + result.text[end:], why=why)


def generate_look_alikes(alerts: Sequence[TimedAlert]) -> Iterator[TimedAlert]:
    """Yield events a day apart that differ only in their counterpart or product."""
    originals = {}
    for alert in alerts:
        counterpart = re.escape((alert.subject or "").partition(" / ")[2])
        matches = list(re.finditer(rf"\b{counterpart}\b", alert.result.text)) if counterpart.istitle() else []
        if len(matches) == 1 and not re.search(counterpart, alert.result.entity or ""):
            originals.setdefault(alert.subject, (alert, matches[0].span()))
    for (alert, span), (day, name) in product(originals.values(), enumerate(INVENTED_NAMES)):
        # Each original is a separate company, because the invented names repeat.
        result = replace(replace_text(alert.result, *span, name), entity=alert.subject)
        yield TimedAlert(result, day * DAY_SECONDS, f"{alert.subject}\t{name}")
    for wording, (day, name) in product(PRODUCT_WORDINGS, enumerate(PRODUCTS)):
        text = wording.format(name.title() if wording.istitle() else name)
        anchor, entity = (
            Span(*re.search(pattern, text, re.I).span())
            for pattern in ("unveils|launch(es)?|introduces|debuts|rolls out", "Acme")
        )
        why = Explanation([FiredRule("", "Product Launch", "Anchor", 1, "", [anchor])], 1, 1, [entity])
        result = Result(text, wording, "Product Launch", 1, True, False, 1, 1, text, why)
        yield TimedAlert(result, day * DAY_SECONDS, f"{wording}\t{name}")


def group_events(
    alerts: Sequence[TimedAlert], directory: EntityDirectory, is_tuning: bool
) -> list[list[tuple[TimedAlert, TimedAlert]]]:
    """Cluster `alerts` as the registry does. Return the (alert, story lead) pairs of one half's events."""
    alerts = sorted(alerts, key=lambda alert: alert.posted_at)
    index, events = StoryIndex(), defaultdict(list)
    for position, alert in enumerate(alerts):
        result = alert.result
        analysis = analyze_alert(result.text, result.why, result.scenario, result.entity, directory)
        story = index.assign_alert(analysis, alert.posted_at, position)
        if alert.subject and is_for_tuning(alert.subject) == is_tuning:
            event_key = result.scenario, result.entity, alert.subject, alert.development_index
            events[event_key].append((alert, alerts[story.id]))
    return list(events.values())


def count_notifications(event: Sequence[tuple[TimedAlert, TimedAlert]]) -> int:
    """Count the alerts of `event` that start a story."""
    return sum(alert is lead for alert, lead in event)


def print_events(name: str, events: Sequence[Sequence[tuple[TimedAlert, TimedAlert]]]) -> None:
    """Print one table row for `events`."""
    counts = list(map(count_notifications, events))
    lost = f"{counts.count(0)} ({counts.count(0) / len(events):.1%})"
    print_row(name, len(events), sum(map(len, events)), lost, f"{sum(counts) / len(events):.3f}")


def remove_entities(alerts: Sequence[TimedAlert]) -> list[TimedAlert]:
    """Return one alert per post and scenario, as in a project with no entity list."""
    return [
        replace(
            alert, result=replace(alert.result, entity=None, why=replace(alert.result.why, entity_spans=[]))
        )
        for alert in {(alert.result.id, alert.result.scenario): alert for alert in alerts}.values()
    ]


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="keeps the alerts")
    parser.add_argument("--tuning", action="store_true", help="report the tuning half, not the held-out one")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    if not (cache_file := arguments.cache / "story-alerts.json").exists():
        cache_file.write_bytes(msgspec.json.encode(predict_alerts(arguments.data)))
    alerts = list(map(label_alert, msgspec.json.decode(cache_file.read_bytes(), type=list[TimedAlert])))
    entities = merge_entities(read_entities((arguments.data / "mentions" / "companies.csv").read_bytes()))
    directory = EntityDirectory(entities)

    print_header("Stream", "Events", "Alerts", "Lost", "Notifications per event")
    events = group_events(alerts, directory, arguments.tuning)
    print_events("stocknet", events)
    for scenario in SUBJECT_PATTERNS:
        print_events(f"- {scenario}", [event for event in events if event[0][0].result.scenario == scenario])
    print_events("- 5 or more alerts", [event for event in events if len(event) >= 5])
    print_events("crowded", group_events(list(compress_timeline(alerts)), directory, arguments.tuning))
    print_events("look-alike", group_events(list(generate_look_alikes(alerts)), directory, arguments.tuning))
    print_events("no entity list", group_events(remove_entities(alerts), EntityDirectory(), arguments.tuning))


if __name__ == "__main__":
    main()
