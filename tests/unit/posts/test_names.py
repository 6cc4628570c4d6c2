import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from rarebird.errors import InvalidInput
from rarebird.posts.entity import Entity
from rarebird.posts.mentions import MentionFinder
from rarebird.posts.names import (
    MAX_NOTES,
    describe_shared_spellings,
    merge_entities,
    merge_rows,
    shorten_name,
)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Acme, Inc.", "Acme"),
        ("The Acme & Co., Ltd.", "Acme"),
        ("Acme S.A. (Class B)", "Acme"),
        ("ACME INC CLASS A", "ACME"),
        ("Acme (The)", "Acme"),
        ("The Limited", "Limited"),
        ("青鸟有限公司", "青鸟"),
    ],
)
def test_shorten_name_removes_legal_suffixes(name, expected):
    assert shorten_name(name) == expected


def test_brand_rows_become_aliases_and_handles_of_the_first_row():
    rows = [
        Entity("Acme Inc.", (), ("@acme",), ("$acme",)),
        Entity("Bolt"),
        Entity("Rocket Skates", (), (" skates ", "ACME"), ("ACME",)),
        Entity("ACME"),
    ]
    assert merge_entities(rows) == [
        Entity("Acme Inc.", ("Rocket Skates", "ACME"), ("acme", "skates"), ("ACME",)),
        Entity("Bolt"),
    ]


def test_a_row_that_matches_two_earlier_entities_is_rejected():
    rows = [Entity("Acme"), Entity("Bolt", tickers=("BF.B",)), Entity("Acme Corp", tickers=("BF-B",))]
    with pytest.raises(InvalidInput, match=r"`Acme Corp` \(number 3 .*`Acme` and `Bolt`\. Correct its"):
        merge_entities(rows)


ACME, BOLT = Entity("Acme", tickers=("ACM",)), Entity("Bolt", tickers=("BLT",))


@pytest.mark.parametrize(
    "rows",
    [
        [ACME, Entity("Bolt", tickers=("ACM",))],
        [ACME, Entity("Acme Inc.", tickers=("BLT",))],
        [Entity("Acme", tickers=("ACM", "BLT")), BOLT],
        [Entity("Crux", tickers=("ACM",)), Entity("Crux", tickers=("BLT",))],
    ],
)
def test_replacement_rows_cannot_merge_two_stored_entities(rows):
    with pytest.raises(InvalidInput, match="`Acme` and `Bolt`"):
        merge_rows(rows, [ACME, BOLT], replace=True)


@pytest.mark.parametrize(
    "rows",
    [
        [Entity("Acme", tickers=("BLT",)), Entity("Bolt", tickers=("ACM",))],
        [Entity("Crux", tickers=("ACM",)), BOLT],
        [Entity("Acme", ("Bolt",), (), ("ACM", "BLT"))],
    ],
    ids=["swapped tickers", "renamed", "one removed"],
)
def test_replacement_rows_can_reassign_tickers(rows):
    assert merge_rows(rows, [ACME, BOLT], replace=True).entities == rows


def test_one_ticker_on_two_exchanges_merges_only_rows_of_one_company():
    toronto = Entity("Tundra", tickers=("TSX: T",))
    with pytest.raises(InvalidInput, match=r"`Tundra` \(TSX\) and `Telco` \(NYSE\)"):
        merge_entities([toronto, Entity("Telco", tickers=("NYSE: T",))])
    rows = [toronto, Entity("Tundra Inc.", tickers=("NYSE: T",)), Entity("Tundra Air", tickers=("NYSE:T",))]
    assert merge_entities(rows) == [Entity("Tundra", ("Tundra Inc.", "Tundra Air"), (), ("T",))]


def test_merge_notes_are_bounded_and_omit_existing_aliases():
    rows = [Entity(f"Brand {index}", tickers=("ACM",)) for index in range(MAX_NOTES + 5)]
    result = merge_rows(rows, [ACME])
    notes = result.describe_merges()
    assert notes[0] == "`Brand 0` became an alias of `Acme`: both have the ticker ACM."
    assert len(notes) == MAX_NOTES + 1
    assert f"of {MAX_NOTES + 5} rows" in notes[-1]
    assert merge_rows(rows, result.entities).describe_merges() == []


def test_merge_entities_logs_each_new_alias(caplog):
    merge_entities([ACME, Entity("Skates", tickers=("ACM",))])
    assert "`Skates` became an alias of `Acme`" in caplog.text


@pytest.mark.parametrize(
    ("entities", "spelling"),
    [
        ([Entity("Acme", ("Zorvex",)), Entity("Zorvex Inc.")], "Zorvex"),
        ([Entity("Zorvex"), Entity("Zorvex Group")], "Zorvex Group"),
        ([Entity("Zorvex (UK)"), Entity("Zorvex (US)")], "Zorvex (US)"),
        ([Entity("Acme", (), ("zrx",)), Entity("Bolt", (), ("ZRX",))], "@ZRX"),
    ],
)
def test_a_shared_spelling_is_reported_with_the_entity_that_gets_its_mentions(entities, spelling):
    (mention,) = MentionFinder(entities)(spelling)
    (note,) = describe_shared_spellings(entities)
    assert note.startswith(f"`{spelling}` counts as a mention of `{mention.entity}`")
    assert describe_shared_spellings(entities, stored=entities) == []


@pytest.mark.parametrize("placeholder", ["", "-", "N/A", "n/a", "#N/A", "private"])
def test_placeholder_tags_are_dropped_and_do_not_merge_rows(placeholder):
    rows = [
        Entity("Acme", (), (placeholder,), (placeholder,)),
        Entity("Bolt", (), (placeholder,), (placeholder,)),
    ]
    assert merge_entities(rows) == [Entity("Acme"), Entity("Bolt")]


def test_similar_but_distinct_names_are_not_merged():
    rows = list(map(Entity, ["C", "C++", "C#", "Mercury (planet)", "Mercury (band)", "Acme", "Acme Group"]))
    assert merge_entities(rows) == rows


def test_an_unnamed_row_uses_its_tag_as_name_and_an_empty_row_is_dropped():
    assert merge_entities([Entity(" ", (), ("@acme",)), Entity("")]) == [Entity("acme", (), ("acme",))]


def test_an_unnamed_row_does_not_determine_the_merged_entity_name():
    rows = [Entity("", (), (), ("ACME",)), Entity("Rocket Skates", (), (), ("ACME",))]
    assert [entity.name for entity in merge_entities(rows)] == ["Rocket Skates"]


name_strategy = st.sampled_from(["Acme", "acme inc", "Bolt", "The Bolt Co.", "Crux", "A&amp;B", ""])
tag_strategy = st.lists(st.sampled_from(["a", "$A", "@b", "c.d", "C-D", "", "N/A", " $ y"]), max_size=2).map(
    tuple
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(
        st.builds(Entity, name_strategy, st.tuples(name_strategy), tag_strategy, tag_strategy), max_size=6
    )
)
def test_merging_is_idempotent(rows):
    try:
        merged = merge_entities(rows)
    except InvalidInput:
        reject()
    assert merge_entities(merged) == merged
    assert len({entity.name for entity in merged}) == len(merged)
