import random

from rarebird.monitoring.novelty import find_new_clusters
from rarebird.posts.normalise import normalise
from rarebird.rules.patterns import compile_pattern, parse_pattern
from tests.alert_records import explain_text

DEAL_WORDINGS = [
    "Acme buys {} for ${}m",
    "Acme agrees to acquire {} in {} days",
    "Acme takes stake in {}, {}",
]
FILING_WORDINGS = [
    "{} Asset Management buys {:,} shares of Acme",
    "{} Asset Management has ${:,} stake in Acme",
]


def generate_texts(wordings, count, seed):
    rng = random.Random(seed)
    return [
        rng.choice(wordings).format("".join(rng.sample("bcdfglmnprst", 6)).title(), rng.randrange(2, 90_000))
        for _ in range(count)
    ]


def find_clusters(recent_texts, baseline_texts):
    return find_new_clusters([(text, explain_text(text)) for text in recent_texts], baseline_texts)


def test_a_new_kind_of_post_is_one_cluster_whose_exception_matches_only_it():
    deals, filings = generate_texts(DEAL_WORDINGS, 100, 0), generate_texts(FILING_WORDINGS, 60, 1)
    [cluster] = find_clusters(deals + filings, generate_texts(DEAL_WORDINGS, 40, 2))
    assert (cluster.recent_count, cluster.baseline_count) == (60, 0)
    assert len(set(cluster.examples) & set(filings)) == 3
    exception = compile_pattern(parse_pattern(cluster.exception))
    assert [
        text for text in deals + filings if exception.find_spans(normalise(text), text.encode())
    ] == filings


def test_an_unchanged_mix_has_no_cluster():
    wordings = DEAL_WORDINGS + FILING_WORDINGS
    for seed in range(20):
        assert (
            find_clusters(generate_texts(wordings, 200, seed), generate_texts(wordings, 20, -seed - 1)) == []
        )


def test_too_few_alerts_on_either_side_have_no_cluster():
    assert find_clusters(generate_texts(FILING_WORDINGS, 9, 0), generate_texts(DEAL_WORDINGS, 40, 1)) == []
    assert find_clusters(generate_texts(FILING_WORDINGS, 90, 0), []) == []
