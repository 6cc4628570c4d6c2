import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarebird.monitoring.phrases import EntityDirectory
from rarebird.monitoring.signatures import analyze_alert
from rarebird.monitoring.stories import MAX_STORIES_PER_TERM, StoryIndex
from rarebird.posts.entity import Entity
from tests.alert_records import ANCHOR_PATTERN, explain_text

DIRECTORY = EntityDirectory(
    [Entity("Acme"), Entity("Ombrelith Inc.", handles=("ombre_hq",), tickers=("OMB",))]
)
DAY_SECONDS = 24 * 3600


def analyze_text(text, entity="Acme", anchor_pattern=ANCHOR_PATTERN):
    return analyze_alert(text, explain_text(text, entity, anchor_pattern), "Deal", entity, DIRECTORY)


def assign_stories(texts, days=None, **options):
    """Return each text's story id, which is the index of the story's first text. `days` defaults to zeros."""
    index = StoryIndex()
    return [
        index.assign_alert(analyze_text(text, **options), day * DAY_SECONDS, position).id
        for position, (text, day) in enumerate(zip(texts, days or [0] * len(texts), strict=True))
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Acme agrees to acquire lens maker Tessaly Optics for $260 million on Monday", ["Tessaly Optics"]),
        ("RT @wire: BREAKING: Acme to buy Podly - Wire News #tech #stocks", ["Podly"]),
        ("Acme Acquires Cloud Startup Harbor Light For $90M", ["Harbor Light"]),
        ("Blue River acquires Acme", ["Blue River"]),
        ("Bolt and Acme announce a partnership", ["Bolt"]),
        ("Acme partners with @podly_io and $NWSL via @wire", ["@podly_io", "$NWSL"]),
        ("Acme to buy $OMB. Ombrelith and @ombre_hq did not comment", ["Ombrelith Inc."]),
        ("Acme partners with Marrow &amp; Quillon", ["Marrow & Quillon"]),
        ("Acme Unveils New Electric Truck", []),
        ("Acme unveils a truck", []),
        ("Acme $ACM buys Podly", ["Podly", "$ACM"]),
        ("After Newsly, Acme buys Podly", ["Podly", "Newsly"]),
    ],
)
def test_counterparts_are_the_other_parties(text, expected):
    assert analyze_text(text).counterparts == expected


@pytest.mark.parametrize("entity", ["Acme", None])
@pytest.mark.parametrize("anchor_pattern", [ANCHOR_PATTERN, ""], ids=["anchor", "no anchor"])
@pytest.mark.parametrize(
    "wording",
    [
        "Acme announces strategic partnership with {}",
        "Acme agrees to acquire {} in $50m deal",
        "Acme Announces Partnership With {} To Expand In Europe - Wire News",
        "{} and Acme partner to build chips for the cloud",
        "Acme buys a factory from {}",
        "Acme partners with {}, a week after its Podly deal",
    ],
)
def test_one_wording_with_different_counterparts_gives_separate_stories(wording, anchor_pattern, entity):
    names = [
        "Podly",
        "Newsly",
        "Blue River",
        "Blue Summit",
        "Bolt",
        "Harbor",
        "University of Vell",
        "University of Orm",
    ]
    texts = [wording.format(name) for name in names]
    assert assign_stories(texts, entity=entity, anchor_pattern=anchor_pattern) == list(range(len(names)))


@pytest.mark.parametrize("entity", ["Acme", None])
@pytest.mark.parametrize("anchor_pattern", [ANCHOR_PATTERN, ""], ids=["anchor", "no anchor"])
@pytest.mark.parametrize(
    "texts",
    [
        ("Acme unveils new electric truck", "Acme unveils new electric scooter"),
        ("Acme unveils truck in Detroit", "Acme unveils scooter in Detroit"),
        ("Acme launches AI camera", "Acme launches AI chatbot"),
        ("Acme launches a mobile app for drivers", "Acme launches a mobile app for doctors"),
        ("Acme launches Falcon 5", "Acme launches Falcon 6"),
        ("Acme launches Falcon in Canada", "Acme launches Falcon in Japan"),
        ("Acme and Bolt launch music service", "Acme and Bolt launch video service"),
        ("acme buys podly", "acme buys newsly"),
        ("Acme partners with @podly", "Acme partners with @newsly"),
        ("Acme compra Podly por 50 millones", "Acme compra Newsly por 50 millones"),
        ("Acme宣布收购星辰光学", "Acme宣布收购远山物流"),
    ],
    ids=lambda texts: texts[0],
)
def test_conflicting_arguments_give_separate_stories(texts, anchor_pattern, entity):
    assert assign_stories(texts, entity=entity, anchor_pattern=anchor_pattern) == [0, 1]


@pytest.mark.parametrize("entity", ["Acme", None])
@pytest.mark.parametrize(
    "texts",
    [
        [
            "Acme agrees to acquire Tessaly Optics for $260 million",
            "RT @wren: Acme agrees to acquire Tessaly Optics for $260 mil…",
            "Lens maker Tessaly acquired by Acme",
            "Acme To Buy Tessaly Optics In $260M Deal - Wire News",
            "Wow 😀 Acme is buying @TessalyOptics https://a.example",
            "Acme snaps up Tessaly",
            "Why Acme's Tessaly acquisition is a mistake",
        ],
        ["Acme to buy Ombrelith", "Acme to buy $OMB", "@ombre_hq and Acme merge"],
        ["Acme unveils new electric truck", "Acme launches an electric pickup truck today"],
        ["acme partners with podly", "podly and acme partner on payments"],
        ["Acme unveils new electric truck", "Acme's electric truck unveiled today in Detroit"],
        ["@ann Acme unveils electric truck", "@bob Acme unveils electric truck"],
        [
            "Acme launches Falcon",
            "Falcon launch lifts Acme shares",
            "Falcon launch strains suppliers of Acme",
        ],
        ["Acme unveils mobile wallet", "Acme Launches Mobile Wallet App Harbor Light"],
        ["Acme宣布收购星辰光学", "快讯:Acme收购星辰光学"],
    ],
    ids=lambda texts: texts[0],
)
def test_one_counterpart_in_any_wording_gives_one_story(texts, entity):
    assert assign_stories(texts, entity=entity) == [0] * len(texts)


EXTENDED_ANCHOR_PATTERN = (
    rf"{ANCHOR_PATTERN}|\b(?:lost|bag|suitcase|recalls?|down|outage|teams up|kauft|koffer|maleta)\b"
)


@pytest.mark.parametrize("entity", ["Acme", None])
@pytest.mark.parametrize(
    "texts",
    [
        # Parties in lower case, or outside the anchor's arguments.
        (
            "podly partners with acme to bring faster payments",
            "newsly teams up with acme to bring faster payments",
        ),
        ("acme and podly are partnering to cut fees", "acme and newsly are partnering to cut fees"),
        (
            "Our Acme partnership is live! The team at @podly is glad",
            "Our Acme partnership is live! The team at @newsly is glad",
        ),
        (
            "$PDLY soars after Acme confirms acquisition, shares halted",
            "$NWSL soars, shares halted as Acme confirms acquisition",
        ),
        (
            "@podly congrats on the Acme partnership, well deserved",
            "@newsly congrats on the Acme partnership, well deserved",
        ),
        ("Acme partners with @podly and @newsly", "Acme partners with @podly and @harbor"),
        ("Thrilled to be partnering with Acme! - @podly", "Thrilled to be partnering with Acme! - @newsly"),
        ("Podly: we are proud to partner with Acme", "Newsly: we are proud to partner with Acme"),
        ("Acme launches credit card with Podly", "Acme and Newsly launch credit card"),
        # A shared name that is not the other party.
        ("Acme kauft Anteile an Podly", "Acme kauft die Anteile von Newsly"),
        ("Acme unveils new AI model for coding", "Acme unveils new AI model for video"),
        ("Acme to buy Israeli startup for $50m", "Acme to buy Israeli startup for $200m"),
        ("Acme acquires UK fintech Podly", "Acme buys UK fintech Newsly for $5m"),
        ("Acme Cloud partners with Podly", "Acme Cloud announces partnership with @newsly"),
        (
            "Acme schließt Partnerschaft mit der Firma Podly",
            "Neue Partnerschaft mit der Firma Newsly: Acme wächst",
        ),
        # An earlier event in the background.
        ("Acme buys Podly", "After Podly, Acme buys @newsly"),
        ("Acme buys Podly", "Acme buys a chip designer, weeks after its Podly deal"),
        ("Acme buys Podly", "Acme buys Podly competitor for $5m"),
        ("Acme buys Podly", "Acme buys a rival to Podly"),
        ("Acme kauft Podly", "Acme kauft nach Podly nun auch Newsly"),
        ("Acme launches Falcon in Canada", "Acme launches Falcon in Japan, its first market outside Canada"),
        # No counterpart.
        ("Acme lost our bag in Denver and nobody helps", "Acme lost our suitcase in Denver, wedding is soon"),
        ("Acme launches new app that tracks sleep", "Acme launches new app that edits video"),
        ("Acme recalls 20,000 trucks over faulty brakes", "Acme recalls 5,000 trucks over faulty airbags"),
        ("Acme recalls Falcon over faulty brakes", "Acme recalls Falcon over fire risk"),
        (
            "Acme is down in chicago right now, cannot log in",
            "ugh Acme is down in dallas, cannot log in right now",
        ),
        ("Acme is down, nobody can log in or pay #Chicago", "Acme is down, nobody can log in or pay #Dallas"),
        (
            "Acme lost my bag in Denver and nobody helps",
            "Acme lost my suitcase in Denver, wedding is tomorrow",
        ),
        ("Acme perdió mi maleta en Madrid y nadie contesta", "Acme perdió mi maleta, tercera vez este año"),
    ],
    ids=lambda texts: texts[1],
)
def test_different_events_with_shared_words_give_separate_stories(texts, entity):
    assert assign_stories(texts, entity=entity, anchor_pattern=EXTENDED_ANCHOR_PATTERN) == [0, 1]


def test_a_location_does_not_keep_a_story_open():
    texts = ["Acme outage in Denver"] * 3
    assert assign_stories(texts, [0, 1, 6], anchor_pattern=EXTENDED_ANCHOR_PATTERN) == [0, 0, 2]


def test_a_modal_after_the_anchor_is_not_a_rumour():
    assert assign_stories(["Acme unveils Falcon, which could hurt Bolt", "Acme launches Falcon"], [0, 1]) == [
        0,
        0,
    ]
    assert assign_stories(["Acme could unveil Falcon", "Acme launches Falcon"], [0, 1]) == [0, 1]


def test_a_repost_joins_the_story_of_its_original():
    rumour = "Acme in talks to buy Podly, bankers say"
    assert assign_stories([rumour, "Acme agrees to acquire Podly for $50m", rumour], [0, 1, 2]) == [0, 1, 0]


def test_a_vague_report_does_not_bridge_two_products():
    texts = ["Acme unveils Falcon", "Acme unveils Falcon Mini", "Acme launches Falcon Max"]
    assert assign_stories(texts) == [0, 0, 2]


def test_developments_start_stories_and_comments_do_not():
    days, texts, expected = zip(
        (0, "Acme in talks to buy Podly, sources say", 0),
        (5, "Acme nears deal to buy Podly", 0),
        (6, "Would Acme buying Podly make sense?", 0),
        (20, "Acme agrees to acquire Podly for $50m", 3),
        (21, "Acme to buy Podly", 3),
        (30, "Investors shrug at Acme's acquisition of Podly", 3),
        (75, "What the Acme-Podly merger means for prices", 3),
        (80, "Will regulators approve Acme's acquisition of Podly?", 3),
        (90, "Regulators approve Acme's acquisition of Podly. What happens now?", 8),
        (90.1, "Acme calls off its acquisition of Podly", 9),
        strict=True,
    )
    assert assign_stories(texts, days) == list(expected)


def test_a_statement_weeks_later_notifies_even_in_an_unknown_language():
    assert assign_stories(["Acme compra Podly"] * 3, [0, 5, 21]) == [0, 0, 2]


@pytest.mark.parametrize("text", ["", "Acme acquires", "😀", "Acme unveils a truck", "شركة تشتري شركة"])
def test_a_story_with_no_named_counterpart_closes_after_three_days(text):
    assert assign_stories([text] * 4, [0, 2.9, 5.8, 9]) == [0, 0, 0, 3]


def test_the_index_bounds_the_stories_of_each_term():
    index = StoryIndex()
    for number in range(50):
        index.assign_alert(analyze_text(f"Acme launches Falcon {number}"), 0, number)
    assert max(map(len, index.postings.values())) == MAX_STORIES_PER_TERM
    assert index.assign_alert(analyze_text("Acme unveils its Falcon 3"), 0, 50).id == 3


_FRAGMENTS = (
    "Acme|acquires|merger|of|with|and|The|Podly|Blue|maker|Inc.|$OMB|@a|$5m|6|'s|\ue000|\ue001|收购"
    "|#1|after|rival|my"
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from([*_FRAGMENTS.split("|"), *" " * 12, *"$@#-&.,:'\"(/…"]) | st.text(max_size=2),
        max_size=20,
    ),
    st.sampled_from(["Acme", None]),
)
def test_any_text_joins_its_duplicate(fragments, entity):
    assert assign_stories(["".join(fragments)] * 2, entity=entity) == [0, 0]
