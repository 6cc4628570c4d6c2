"""Speed through the client with reviews, descriptions, entities, many rules, and on other kinds of text."""

import gc
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

from benchmarks import peer
from benchmarks.business import BusinessDataset, format_ranking_metrics, group_scores_by_scenario, load_posts
from benchmarks.report import create_parser, measure_seconds, print_header, print_row
from benchmarks.stacks import create_stack
from benchmarks.streaming import assign_new_ids
from rarebird.client import Client
from rarebird.posts.entity import Entity
from rarebird.posts.entity_file import read_entities
from rarebird.posts.post import Post
from rarebird.review import Label, Review
from rarebird.rules.rule import ANCHOR, OPPOSER, SUPPORTER, Rule
from rarebird.rules.sheet_file import read_sheet

_TRAINING_POST_COUNT, _PEER_POST_COUNT = 40_000, 1500


class Workload(NamedTuple):
    """A project's inputs, and the posts on which it is timed."""

    name: str
    project: str
    rules: Sequence[Rule]
    train_posts: Sequence[Post]
    test_posts: Sequence[Post]
    entities: Sequence[Entity] = ()
    has_reviews: bool = False


def select_mid_frequency_words(posts: Sequence[Post], count: int) -> list[str]:
    """Return `count` words that are about as frequent as the sheet's anchors."""
    counts = Counter(word for post in posts for word in re.findall(r"[a-z]{4,}", post.text.lower()))
    return [word for word, _ in counts.most_common(3000 + count)[3000:]]


def build_padded_sheet(business: BusinessDataset, rule_count: int, scenario_count: int) -> list[Rule]:
    """Pad the sheet with single-word rules: 20% anchors, 40% supporters and 40% opposers."""
    names = sorted({rule.scenario for rule in business.rules} - {"All"})
    names += [f"Scenario {number}" for number in range(len(names), scenario_count)]
    types_and_polarities = [(ANCHOR, 1), (SUPPORTER, 1), (SUPPORTER, 1), (OPPOSER, -1), (OPPOSER, -1)]
    words = select_mid_frequency_words(business.train_posts, rule_count - len(business.rules))
    added_rules = (
        Rule(
            names[index % scenario_count],
            *types_and_polarities[index // scenario_count % len(types_and_polarities)],
            word,
        )
        for index, word in enumerate(words)
    )
    return [*business.rules, *added_rules]


def add_reviews(client: Client, business: BusinessDataset) -> None:
    """Train, and answer the 100 reviews per scenario that the product then selects."""
    client.train()
    for scenario, positive_ids in business.load_positive_ids("train").items():
        items = client.select_next_reviews(scenario, 100)
        client.save_reviews(
            [Review(item.id, scenario, Label.YES if item.id in positive_ids else Label.NO) for item in items]
        )


def list_workloads(business: BusinessDataset) -> list[Workload]:
    """Return the workloads. Those with the same `project` share a release."""
    directory, rules = business.data_directory, business.rules
    train_posts, test_posts = business.train_posts, business.test_posts
    stocknet = load_posts(directory / "mentions" / "stocknet.jsonl.gz")
    stocknet_train, stocknet_test = stocknet[:_TRAINING_POST_COUNT], stocknet[_TRAINING_POST_COUNT:]
    descriptions = read_sheet((directory / "business" / "descriptions.csv").read_bytes())
    companies = read_entities((directory / "mentions" / "companies.csv").read_bytes())
    reviews = load_posts(directory / "reviews" / "amazon18.jsonl.gz")
    small_corpus = train_posts[:_TRAINING_POST_COUNT]
    return [
        Workload("`business`", "default", rules, train_posts, test_posts),
        Workload("Its release on `stocknet`, a dense stream", "default", rules, train_posts, stocknet),
        Workload("Its release on long reviews", "default", rules, train_posts, reviews),
        Workload(
            "With 100 reviews per scenario", "reviews", rules, train_posts, test_posts, has_reviews=True
        ),
        Workload("With descriptions", "descriptions", rules + descriptions, train_posts, test_posts),
        Workload("1,000 rules", "rules", build_padded_sheet(business, 1000, 4), small_corpus, test_posts),
        Workload(
            "50 scenarios", "scenarios", build_padded_sheet(business, 300, 50), small_corpus, test_posts
        ),
        Workload("`stocknet`, 465 entities", "entities", rules, stocknet_train, stocknet_test, companies),
    ]


def train_project(client: Client, workload: Workload, business: BusinessDataset) -> float:
    """Load and train the project of `workload`, and return the seconds that the last training took."""
    client.import_posts(workload.train_posts)
    client.save_sheet(workload.rules)
    if workload.entities:
        client.save_entities(workload.entities)
    if workload.has_reviews:
        add_reviews(client, business)
    seconds = measure_seconds(client.train)
    if workload.has_reviews:
        client.promote_release()
    return seconds


def measure_speed(
    send: Callable[[list[Post]], object], posts: Sequence[Post], rules: Sequence[Rule]
) -> list[str]:
    """Return the median posts per second of three runs, and the median ratio to Snorkel between the runs."""
    rates, ratios = [], []
    for _ in range(3):
        rates.append(len(posts) / measure_seconds(partial(send, assign_new_ids(posts))))
        ratios.append(rates[-1] / peer.measure_throughput(rules, posts[:: len(posts) // _PEER_POST_COUNT]))
    return [f"{median(rates):,.0f}", f"{median(ratios):.0f}x"]


def main() -> None:
    parser = create_parser(__doc__, with_home=True)
    parser.add_argument("--only", nargs="+", help="the projects to run")
    arguments = parser.parse_args()
    business = BusinessDataset(arguments.data)
    workloads = [
        item for item in list_workloads(business) if item.project in (arguments.only or [item.project])
    ]
    # Otherwise each collection would traverse every corpus that this process holds.
    gc.freeze()
    print_header("Workload", "Train, s", "AP", "Predict, posts/s", "Ratio", "Ingest, posts/s", "Ratio")
    with create_stack(arguments.home) as stack, stack:
        for workload in workloads:
            client, seconds, average_precision = stack.create_client(workload.project), "", ""
            if not client.create_project().live_release:
                seconds = f"{train_project(client, workload, business):.0f}"
            scores = group_scores_by_scenario(client.predict(workload.test_posts, scores=True))
            if workload.train_posts is business.train_posts and workload.test_posts is business.test_posts:
                average_precision = format_ranking_metrics(scores, business.load_positive_ids("test"))[0]
            print_row(
                workload.name,
                seconds,
                average_precision,
                *measure_speed(client.predict, workload.test_posts, business.rules),
                *measure_speed(client.ingest, workload.test_posts, business.rules),
            )


if __name__ == "__main__":
    main()
