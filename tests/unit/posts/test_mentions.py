import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarebird.posts.entity import Entity, Mention, MentionKind
from rarebird.posts.mentions import MentionFinder, untracked_tags
from rarebird.posts.names import merge_entities

ENTITIES = [
    Entity("Zorvex Robotics, Inc.", ("ZRX Labs",), ("ZorvexHQ", "zorvex.bsky.social"), ("ZRVX",)),
    Entity("Target Corporation", (), ("target",), ("TGT",)),
    Entity("Apple Inc.", (), ("apple",), ("AAPL",)),
    Entity("Southern Company", (), ("SouthernCompany",), ("SO",)),
    Entity("Williams Companies", (), ("WilliamsUpdates",), ("WMB",)),
    Entity("Ford Motor Company", (), ("ford",), ("F",)),
    Entity("Best Buy", tickers=("BBY",)),
    Entity("AT&T", tickers=("T",)),
    Entity("Procter & Gamble"),
    Entity("Brown–Forman", tickers=("BF.B",)),
    Entity("Dominion Energy", tickers=("D",)),
    Entity("Nasdaq, Inc.", tickers=("NDAQ",)),
    Entity("PPL Corporation", (), ("PPLCorp",)),
    *map(Entity, ["Acme", "Bolt Ltd", "Crux", "3M", "Avery", "McDonald's", "Walmart", "Estée Lauder"]),
    *map(Entity, ["A. O. Smith", "ExxonMobil", "C++", "C#", "腾讯", "Газпром", "टाटा", "삼성전자"]),
]
find_mentions = MentionFinder(ENTITIES)


def bracket_mentions(text, author=None, finder=find_mentions):
    for mention in reversed(finder(text, author)):
        if mention.end:
            text = f"{text[: mention.start]}[{text[mention.start : mention.end]}]{text[mention.end :]}"
    return text


def assert_mentions(expected, author=None):
    assert bracket_mentions(expected.replace("[", "").replace("]", ""), author) == expected


@pytest.mark.parametrize(
    "expected",
    [
        "thanks [@zorvexhq]! and [@zorvex.bsky.social]",
        "[$ZRVX] [$zrvx], [$BF.B] [$BF-B] [$bf_b]",
        "[$TGT][$AAPL] [$TGT.N]",
        "Shares of the maker ([NASDAQ: ZRVX]) and ([NYSE:T])",
        "[ZRVX] up 3% [#zrvx]",
        "only #zrvx",
        "paid in U$D, mail me@target.com, @targeted @apple_fan @apple@example.social",
        "$T.TO, $T_F and $TGTX are others",
        "cut short: $T…",
        "$Tão and $Tλ are words, also beside [Walmart]",
        "买[$TGT]吧",
    ],
)
def test_only_complete_tags_match(expected):
    assert_mentions(expected)


@pytest.mark.parametrize(
    "expected",
    [
        "[Zorvex Robotics Inc]. and [zorvex robotics] and [ZRX Labs]",
        "[Zorvex]'s plan, [#ZorvexRobotics]",
        "[Procter and Gamble], [Procter & Gamble Co]",
        "[McDonalds] or [McDonald's]",
        "[Wal-Mart], [Exxon Mobil], [Estee Lauder], [A.O. Smith], [Brown-Forman]",
        "[C++] and [C#], not C",
        "[Acme] to buy [Bolt]; [Crux] shares fall",
        "今天[腾讯]收购了一家公司",
        "акции [ГАЗПРОМ] растут, [टाटा] ने कहा, [삼성전자]가 발표",
        "🎉🎉 İ [Walmart] 🎉",
    ],
)
def test_spelling_variants_of_names_match(expected):
    assert_mentions(expected)


@pytest.mark.parametrize(
    "expected",
    [
        "Price Target Raised to $50",
        "Broker Raises Target to $50 After Strong Quarter",
        "BROKER RAISES PRICE TARGET ON CHIPS",
        "[$TGT] Price Target Raised",
        "we hit the target and ate an apple",
        "Why [Target] Is Closing Stores",
        "Shoppers Sue [Target Corp] Over Fees",
        "Union Sues [Target] Over Fees",
        "I went to [Target] for socks",
        "[Apple] unveils a phone",
        "in line at the Austin [Apple] store",
        "A day in Southern California",
        "[Southern Company] wins",
        "Harrison Ford and Serena Williams",
        "[Williams] shares rise as [Ford] recalls vans",
        "The Best Buy For Dividend Investors",
        "the best buy ever. Best. Buy now",
        "got it at [Best Buy] [#BestBuy]",
        "a very good day at T-Mobile, not [AT&T]",
        "raised $3M, then 1.3M more",
        "[3M] cuts jobs",
        "some ppl say TOO MANY PPL",
        "Nasdaq closes higher",
        "[Nasdaq Inc] hires",
    ],
)
def test_a_dictionary_word_requires_evidence_to_match_as_a_name(expected):
    assert_mentions(expected)


def test_a_cashtag_corroborates_an_ambiguous_name():
    assert_mentions("Southern, again")
    assert_mentions("[Southern], again [$SO]")


@pytest.mark.parametrize(
    "expected",
    [
        "[Acme] says [it] will close [its] plant. [The company] is sorry",
        "[Acme] fell, and it seems that its a bad day",
        "Analysts love [Acme] and their clients agree",
        "[Acme] sued [Walmart] over its logo",
        "[Acme] hires engineers and they start today",
        "[@ZorvexHQ] the pilots said they were late",
        "[@ZorvexHQ] opens [its] lab",
        "we love our [Acme]",
    ],
)
def test_a_third_person_pronoun_requires_an_unambiguous_antecedent(expected):
    assert_mentions(expected)


def test_a_tracked_author_is_the_first_mention_and_resolves_first_person_pronouns():
    assert_mentions('[We]\'re in the US, so join [us]. "We love it," a client wrote', author="@zorvexhq")
    assert find_mentions("Hello", "ZorvexHQ") == [Mention("Zorvex Robotics, Inc.", 0, 0, MentionKind.AUTHOR)]


def test_a_retweet_is_attributed_to_the_original_author():
    assert [
        (mention.entity, mention.kind) for mention in find_mentions("RT @apple: We did it", "target")
    ] == [
        ("Apple Inc.", MentionKind.AUTHOR),
        ("Apple Inc.", MentionKind.PRONOUN),
    ]
    assert not find_mentions("RT @somebody: We did it", "target")


def test_only_a_run_of_tags_is_a_list():
    mentions = find_mentions("$TGT buys $BBY today $SPY, $AAPL +1.2% #Walmart @ZorvexHQ", None)
    assert [mention.in_list for mention in mentions] == [False, False, True, True, True]


@pytest.mark.parametrize(
    ("text", "expected_in_list"),
    [
        ("$TGT $BBY Walmart buys a rival", True),
        ("$TGT: Walmart buys a rival", True),
        ("Walmart buys a rival. $TGT", True),
        ("$TGT to buy Walmart", False),
        ("Walmart to buy retailer $TGT", False),
        ("$TGT $BBY merger approved", False),
    ],
)
def test_an_edge_cashtag_is_in_list_if_the_sentence_names_another_entity(text, expected_in_list):
    (tag,) = [mention for mention in find_mentions(text, None) if text[mention.start : mention.end] == "$TGT"]
    assert tag.in_list == expected_in_list


def test_a_name_that_is_also_listed_in_lowercase_matches_as_a_noun():
    text = "Gold, oil and gold"
    results = [
        MentionFinder(merge_entities(map(Entity, rows)))(text) for rows in (["Gold"], ["Gold", "gold"])
    ]
    assert [[mention.start for mention in mentions] for mentions in results] == [[], [0, 14]]


def test_a_name_takes_precedence_over_an_alias_and_a_shared_first_word_does_not_match():
    finder = MentionFinder(
        [Entity("Quorvan Air", ("Brizzle",), tickers=("QA",)), Entity("Quorvan Oil Inc."), Entity("Brizzle")]
    )
    assert [mention.entity for mention in finder("Brizzle and Quorvan", None)] == ["Brizzle"]


def test_a_person_is_not_matched_by_first_name():
    assert (
        bracket_mentions("Zelphine sings", finder=MentionFinder([Entity("Zelphine Quarrow")]))
        == "Zelphine sings"
    )


def test_entities_with_no_usable_name_match_by_their_tags():
    finder = MentionFinder([Entity("!!!", ("",), ("bang",)), Entity("x " * 500, tickers=("LONG",))])
    assert bracket_mentions("!!! x x @bang $LONG", finder=finder) == "!!! x x [@bang] [$LONG]"


def test_a_post_near_the_maximum_length_returns_every_mention():
    assert len(find_mentions("Acme says it will. " * 5000, None)) == 10_000


FRAGMENTS = ["Acme", "Target", "$TGT", "@apple", "#", "$", "@", " ", " ", ". ", "its", "we", "NYSE: T", "Inc"]
FRAGMENTS += ["RT @apple: ", "腾讯", "İ", "ß", "Best Buy", "C++", '"', "&", "-", "'s", "\u0301", "ﬁ"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2)).map("".join), st.sampled_from([None, "apple"])
)
def test_mentions_are_in_order_and_never_overlap(text, author):
    mentions = find_mentions(text, author)
    assert all(
        0 <= mention.start < mention.end <= len(text)
        for mention in mentions
        if mention.kind != MentionKind.AUTHOR
    )
    assert all(first.end <= second.start for first, second in itertools.pairwise(mentions))


def test_untracked_tags_count_each_post_once():
    texts = ["$fb $FB $AAPL #news", "$FB @Wire @apple", "U$D $5 @wire", "$XYZ"]
    assert untracked_tags(texts, find_mentions, 2) == [("$FB", 2), ("@wire", 2)]


@pytest.mark.parametrize(
    ("text", "is_mention"),
    [
        ("Plans to Raise Wages Pivot on Union Vote", False),
        ("Wage Talks Will Pivot on Union Vote", False),
        ("the talks could pivot on a vote", False),
        ("Investors Weigh Sale of Pivot", True),
        ("we met on Pivot last year", True),
    ],
)
def test_a_handle_that_is_a_dictionary_word_needs_evidence(text, is_mention):
    assert bool(MentionFinder([Entity("Zorvex Group", handles=("pivot",))])(text)) == is_mention
