import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarebird.models.features import build_documents
from rarebird.posts.candidates import Candidates
from rarebird.posts.entity import Entity
from rarebird.posts.mentions import MentionFinder
from rarebird.posts.post import Post
from rarebird.posts.scope import compute_scope

FINDER = MentionFinder(
    [
        Entity(name, handles=(f"{name}HQ",), tickers=(name[:3].upper(),))
        for name in ("Zorvex", "Quorvan", "Brizzlegroup")
    ]
)


def get_marked_segment(marked_text):
    """Return the segment that contains the word after `^`."""
    text = marked_text.replace("^", "")
    return compute_scope(text, FINDER(text)).get_segment(marked_text.index("^"))


def format_initials(names):
    return "".join(sorted(name[0] for name in names))


@pytest.mark.parametrize(
    ("marked_text", "expected_initials"),
    [
        ("Zorvex agrees at last to ^buy Quorvan", "QZ"),
        ("Zorvex ^agrees at long last to buy Quorvan", "Z"),
        ("Zorvex, Quorvan and Brizzlegroup ^gain", "BQZ"),
        ("Zorvex gains a lot this ^week as Quorvan falls", "Z"),
        ("Zorvex gains and Quorvan ^falls", "Q"),
        ("Zorvex gains, and may well do so ^again; Quorvan falls", "Z"),
        ("^Breaking: Zorvex gains, Quorvan falls", "Z"),
        ("Zorvex Inc. ^buys a rival; Quorvan falls", "Z"),
        ("Zorvex gains against Quorvan as investors rush to ^buy Brizzlegroup", "BZ"),
        ("Zorvex wins over Quorvan in a ^race to at last buy Brizzlegroup", "Z"),
        # Reported speech
        ("Zorvex says Quorvan will ^buy a rival", "Q"),
        ("Zorvex says Plimtex will ^buy Drovia", ""),
        ("Zorvex says it will ^buy Drovia", "Z"),
        ("Zorvex says Plimtex sales ^rose", "Z"),
        ("Plimtex should ^buy Quorvan, Zorvex says", "Q"),
        ("Time to ^buy Quorvan: Zorvex", "Q"),
        # Cashtags that label the post
        ("$ZOR: Plimtex to ^buy Drovia", ""),
        ("$ZOR Plimtex Labs ^buys Drovia", ""),
        ("Plimtex ^buys Drovia $ZOR $QUO $BRI", ""),
        ("$ZOR Quorvan ^buys a rival", "Q"),
        ("$ZOR [$$] Quorvan ^buys a rival", "Q"),
        ("Plimtex ^buys Drovia from $ZOR", "Z"),
        ("$ZOR: Plimtex ^resigns", "Z"),
        ("$BRI: Brizz to ^buy Drovia", "B"),
        ("^Upgrades today: $ZOR $QUO $BRI", "BQZ"),
    ],
)
def test_a_word_is_attributed_to_the_subjects_of_its_segment(marked_text, expected_initials):
    assert format_initials(get_marked_segment(marked_text).subjects) == expected_initials


def test_a_compared_entity_is_excluded_from_the_clause_entities():
    _, subjects, clause_entities, compared_entities = get_marked_segment(
        "Zorvex does better than Quorvan on ^sales"
    )
    assert list(map(format_initials, (subjects, clause_entities, compared_entities))) == ["Z", "Z", "Q"]
    _, _, clause_entities, compared_entities = get_marked_segment(
        "Zorvex does ^better than Quorvan and worse than Brizzlegroup"
    )
    assert list(map(format_initials, (clause_entities, compared_entities))) == ["Z", "BQ"]
    assert not get_marked_segment("^Suit filed against Quorvan").compared_entities


def test_entities_in_the_same_clause_share_a_passage():
    posts = [Post("1", "Zorvex, Quorvan gain; Brizzlegroup falls"), Post("2", "$ZOR: Plimtex to buy Drovia")]
    texts, index_by_row = Candidates.from_posts(posts, FINDER).passages
    assert texts == ["Zorvex, Quorvan gain;", " Brizzlegroup falls", ""]
    assert index_by_row.tolist() == [0, 0, 1, 2]
    assert Candidates.from_posts([*posts, posts[0]]).passages.texts == [
        post.text for post in [*posts, posts[0]]
    ]


FRAGMENTS = [
    "Zorvex",
    "Quorvan",
    "$ZOR",
    "$QUO",
    "@ZorvexHQ",
    "Plimtex",
    "to buy",
    "says",
    "and",
    "than",
    "it",
]
FRAGMENTS += [",", ";", ".", ":", "-", "。", "腾讯", "İ"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map(" ".join), st.sampled_from([None, "ZorvexHQ"]))
def test_segments_cover_any_post_in_order_and_an_erased_post_has_empty_passages(text, author):
    candidates = Candidates.from_posts([Post("1", text, author)], FINDER)
    starts = [segment.start for segment in candidates.get_scope(0).segments]
    assert [*starts, len(text)] == sorted([0, *starts[1:], len(text)])
    erased = candidates.erase_posts({"1"})
    assert len(build_documents(erased)) == len(build_documents(candidates))
    assert not any(erased.passages.texts)
