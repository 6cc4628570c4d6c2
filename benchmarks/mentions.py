"""Samples of mentions or alerts for inspection, and mention-finding speed.

Run as `python -m benchmarks.mentions DATA`.
"""

import argparse
import random
import string
import time
from collections import Counter
from pathlib import Path

from benchmarks.business import load_posts
from benchmarks.corpora import CachedEncoder
from rarebird.detector import Detector
from rarebird.posts.deduplication import compute_dedup_key
from rarebird.posts.entity import Entity, Mention, MentionKind
from rarebird.posts.entity_file import read_entities
from rarebird.posts.mentions import MentionFinder, untracked_tags
from rarebird.posts.names import merge_entities
from rarebird.posts.normalise import normalise
from rarebird.rules.rule import ALL
from rarebird.rules.sheet_file import read_sheet

AuthoredTexts = list[tuple[str, str | None]]
SAMPLE_SIZE = 50
TIMED_POST_COUNT = 20_000
FILINGS_SHEET_PATH = Path(__file__).parent / "sheets/filings.csv"


def read_posts(path: Path) -> AuthoredTexts:
    """Return the (normalised text, author) of each post."""
    return [(normalise(post.text), post.author) for post in load_posts(path)]


def read_companies(path: Path) -> list[Entity]:
    """Read an entities file and merge its duplicate rows."""
    return merge_entities(read_entities(path.read_bytes()))


def make_entities(count: int) -> list[Entity]:
    """Generate companies that no post mentions. Half start with a common word, as real names do."""
    rng = random.Random(0)
    common_words = ["First", "General", "New", "Good", "Best", "Home", "One", "My", "All", "Just"]

    def make_word() -> str:
        return "".join(rng.choices(string.ascii_lowercase, k=9)).title()

    def make_company(stem: str) -> Entity:
        first_word = rng.choice(common_words) if rng.random() < 0.5 else make_word()
        return Entity(f"{first_word} {stem} Inc.", (), (f"{stem}HQ",), (stem[:7].upper(),))

    return [make_company(make_word()) for _ in range(count)]


def print_mention_sample(title: str, mentions: list[tuple[str, Mention]], seed: int) -> None:
    """Print counts by kind and a random sample of `mentions`, with each span in double brackets."""
    kind_counts = Counter(mention.kind.value for _, mention in mentions)
    print(f"\n{title}: {len(mentions):,} mentions, {dict(kind_counts)}")
    for number, (text, mention) in enumerate(random.Random(seed).sample(mentions, SAMPLE_SIZE), start=1):
        highlighted = f"{text[: mention.start]}[[{text[mention.start : mention.end]}]]{text[mention.end :]}"
        print(f"{number}. {mention.entity} ({mention.kind}{', in a list' * mention.in_list}): {highlighted}")


def print_alert_samples(data_directory: Path, companies: list[Entity], seed: int) -> None:
    """Train on stocknet with and without the filing opposers, and print random samples of the alerts."""
    posts, encoder = load_posts(data_directory / "mentions/stocknet.jsonl.gz"), CachedEncoder()
    deal_rules = [
        rule
        for rule in read_sheet((data_directory / "business/rules.csv").read_bytes())
        if rule.scenario in ("M&A", ALL)
    ]
    for sheet_name, rules in (
        ("M&A rules", deal_rules),
        ("with opposers", deal_rules + read_sheet(FILINGS_SHEET_PATH.read_bytes())),
    ):
        alerts = Detector(rules, companies, encoder).fit(posts).predict(posts)
        distinct_alerts = list(
            {(compute_dedup_key(normalise(alert.text)), alert.entity): alert for alert in alerts}.values()
        )
        for unit, pool in (("alerts", alerts), ("distinct texts and entities", distinct_alerts)):
            print(f"\n{sheet_name}: {len(pool):,} {unit}")
            for number, alert in enumerate(random.Random(seed).sample(pool, SAMPLE_SIZE), start=1):
                print(f"{number}. {alert.entity}: {normalise(alert.text)}")


def measure_microseconds_per_post(finder: MentionFinder, posts: AuthoredTexts) -> float:
    """Return the CPU time of `finder` per post, as the best of three runs."""
    durations = []
    for _ in range(3):
        started = time.process_time()
        for text, author in posts:
            finder(text, author)
        durations.append(time.process_time() - started)
    return 1e6 * min(durations) / len(posts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--alerts", action="store_true", help="print M&A alerts on stocknet instead")
    arguments = parser.parse_args()
    companies = read_companies(arguments.data / "mentions/companies.csv")
    if arguments.alerts:
        print_alert_samples(arguments.data, companies, arguments.seed)
        return
    stocknet = read_posts(arguments.data / "mentions/stocknet.jsonl.gz")
    business = read_posts(arguments.data / "business/train.jsonl.gz")

    finder = MentionFinder(companies)
    for title, posts, kinds in (
        ("stocknet", stocknet, set(MentionKind)),
        ("stocknet, no cashtags", stocknet, set(MentionKind) - {MentionKind.CASHTAG}),
        ("business, names and pronouns", business, {MentionKind.NAME, MentionKind.PRONOUN}),
        ("business, pronouns", business, {MentionKind.PRONOUN}),
    ):
        mentions = [
            (text, mention)
            for text, author in posts
            for mention in finder(text, author)
            if mention.kind in kinds
        ]
        print_mention_sample(title, mentions, arguments.seed)
    print("\nUntracked:", untracked_tags((text for text, _ in stocknet), finder, 10))

    posts_without_mentions = [post for post in business[: 2 * TIMED_POST_COUNT] if not finder(*post)][
        :TIMED_POST_COUNT
    ]
    stocknet_sample = random.Random(0).sample(stocknet, TIMED_POST_COUNT // 4)
    print("\nentities | build, s | posts that mention nobody, µs each | stocknet, µs each")
    for entities in (companies[:100], companies[:100] + make_entities(99_900), companies):
        started = time.process_time()
        finder = MentionFinder(entities)
        build_seconds = time.process_time() - started
        costs = (
            f"{measure_microseconds_per_post(finder, posts):.1f}"
            for posts in (posts_without_mentions, stocknet_sample)
        )
        print(f"{len(entities):,}", f"{build_seconds:.2f}", *costs, sep=" | ")


if __name__ == "__main__":
    main()
