"""CPU time of the guide at two corpus sizes: `python -m benchmarks.guided_latency DATA`."""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.business import BusinessDataset
from benchmarks.corpora import build_corpus
from benchmarks.guided_report import print_table
from benchmarks.simulation.rule_writing import RuleWritingSimulator
from rarebird.options import TRANSFORMER_ENCODER
from rarebird.posts.post import Post
from rarebird.rules.rule import Rule
from rarebird.schemas.selection import Strategy
from rarebird.selection.encoders import load_search_encoders
from rarebird.selection.guide import Guide

SCENARIO = "M&A"
SEARCHES = ("merg(e|er)s?", "buy(out)?s", "take ?overs?")
EXAMPLE_TEXT = "Acme agrees to acquire its rival for $2 billion"


def replicate_posts(posts: list[Post], factor: int) -> list[Post]:
    """Return `factor` times as many posts.

    Each replica gains a word from another post, so that it survives deduplication and adds new bigrams.
    """
    rng, words = np.random.default_rng(0), [max(post.text.split() or ["x"], key=len) for post in posts]
    return posts + [
        Post(f"{post.id}-{repeat}", f"{post.text} {words[word_index].lstrip('@#$')}")
        for repeat in range(1, factor)
        for post, word_index in zip(posts, rng.permutation(len(posts)).tolist(), strict=True)
    ]


def measure_latencies(posts: list[Post], rules: list[Rule]) -> Iterator[tuple[str, str]]:
    """Yield (label, formatted value). A latency is a new guide plus its first call, as a median of three."""
    corpus, encoders = build_corpus(posts), load_search_encoders(TRANSFORMER_ENCODER)
    started = time.process_time()
    simulator = RuleWritingSimulator(corpus, encoders)
    yield "Index, once per corpus", f"{time.process_time() - started:.1f} s"
    yield "Candidates in it", f"{len(corpus):,}"
    votes, rng = simulator.apply_rules(rules).compute_votes(SCENARIO), np.random.default_rng(0)
    seen_ids = [
        query.id for query in Guide(simulator.index, votes, SCENARIO).next(Strategy.DEFAULT, 200, [], rng)
    ]

    def time_call(call: Callable[[Guide, str], object]) -> str:
        durations = []
        for search in SEARCHES:
            started = time.process_time()
            call(Guide(simulator.index, votes, SCENARIO), search)
            durations.append(time.process_time() - started)
        return f"{np.median(durations) * 1000:.0f} ms"

    default = Strategy.DEFAULT
    for strategy in Strategy:
        yield (
            f"`next`, {strategy}",
            time_call(lambda guide, _, strategy=strategy: guide.next(strategy, 10, seen_ids, rng)),
        )
    yield "`next`, groups of 5", time_call(lambda guide, _: guide.next(default, 10, seen_ids, rng, related=5))
    yield (
        "`next`, a new search",
        time_call(lambda guide, search: guide.next(default, 10, seen_ids, rng, search=search)),
    )
    yield (
        "`next`, an example",
        time_call(lambda guide, _: guide.next(default, 10, seen_ids, rng, examples=[EXAMPLE_TEXT])),
    )
    search_index = simulator.index.search_index
    yield "`posts search`", time_call(lambda *_: search_index.rank_texts([EXAMPLE_TEXT]))
    yield "`suggest`", time_call(lambda guide, _: guide.suggest(10))
    yield "`suggest`, for a post", time_call(lambda guide, _: guide.suggest(10, post=seen_ids[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10])
    arguments = parser.parse_args()
    business = BusinessDataset(arguments.data)
    posts, rules = business.train_posts, business.rules
    columns = [dict(measure_latencies(replicate_posts(posts, factor), rules)) for factor in arguments.times]
    header = ["", *(f"{len(posts) * factor:,} posts" for factor in arguments.times)]
    print_table(
        "Processor time", header, [[name, *(column[name] for column in columns)] for name in columns[0]]
    )


if __name__ == "__main__":
    main()
