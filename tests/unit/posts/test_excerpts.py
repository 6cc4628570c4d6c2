import pytest

from rarebird.models.features import build_documents
from rarebird.posts.candidates import Candidates
from rarebird.posts.entity import Entity
from rarebird.posts.mentions import MentionFinder
from rarebird.posts.post import Post
from rarebird.rules.generator import LFGenerator
from rarebird.rules.rule import Rule

TICKERS = [f"Q{number}" for number in range(800)]
FINDER = MentionFinder(
    [
        Entity("Zorvex", handles=("ZorvexHQ",)),
        *(Entity(f"{ticker} Inc.", tickers=(ticker,)) for ticker in TICKERS),
    ]
)
GENERATOR = LFGenerator([Rule("Deal", "Anchor", 1, "buys")], has_entities=True)


def make_report(entity_count):
    return " ".join(f"Today ${ticker} buys a rival." for ticker in TICKERS[:entity_count])


def make_candidates(*texts, author=None):
    return Candidates.from_posts([Post(str(index), text, author) for index, text in enumerate(texts)], FINDER)


def test_every_entity_gets_a_row_whose_size_is_independent_of_post_length():
    def measure_row_sizes(entity_count):
        candidates = make_candidates(make_report(entity_count))
        assert candidates.entities == [f"{ticker} Inc." for ticker in TICKERS[:entity_count]]
        matches = GENERATOR.apply(candidates).matches
        assert set(matches.row.tolist()) == set(range(entity_count))
        return [
            len(matches.row) / entity_count,
            *(max(map(len, texts)) for texts in (build_documents(candidates), candidates.passages.texts)),
        ]

    assert measure_row_sizes(800) == pytest.approx(measure_row_sizes(200), rel=0.15)


def test_an_excerpt_contains_only_the_context_of_each_mention():
    text = f"Zorvex gains. {make_report(200)} Zorvex buys Plimtex."
    candidates = make_candidates("Zorvex buys", text, "Zorvex buys")
    assert candidates.get_passage(1) == "Zorvex gains. Zorvex buys Plimtex."
    assert [text[span.start : span.end] for span in candidates.get_entity_spans(1)] == ["Zorvex"] * 2
    assert "$Q100" not in candidates.get_text(1)
    matches = GENERATOR.apply(candidates).matches
    assert matches.row.tolist() == sorted(matches.row)
    match_starts = matches.start[matches.row == 1]
    assert (len(match_starts), match_starts[-1]) == (
        candidates.get_text(1).count("buys"),
        text.rindex("buys"),
    )


@pytest.mark.parametrize(
    ("text", "author"),
    [(make_report(30), None), (make_report(20) + " So it goes." * 500, None), (make_report(200), "ZorvexHQ")],
    ids=["short", "few entities", "author"],
)
def test_the_full_text_is_used_for_short_posts_few_entities_and_the_author(text, author):
    assert make_candidates(text, author=author).get_text(0) == text
