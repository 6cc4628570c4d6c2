"""Rules match the spellings that a reader treats as equal, with spans on the original text."""

import numpy as np
import pytest

from rarebird.models.tokens import tokenize_texts
from rarebird.posts.entity import Entity
from rarebird.posts.mentions import MentionFinder
from rarebird.posts.normalise import OffsetMap, normalise
from rarebird.rules.matcher import Matcher
from rarebird.rules.patterns import parse_pattern
from rarebird.rules.query import compile_query
from rarebird.rules.search import TextSearch
from rarebird.rules.sheet import RuleCells, parse_rule


def find_original_texts(pattern, post):
    texts = [normalise(post)]
    spans = Matcher([pattern]).find_spans(texts)
    np.testing.assert_array_equal(TextSearch(texts).find_spans(pattern), spans)
    get_span = OffsetMap(post).get_original_span
    return [post[slice(*get_span(start, end))] for start, end in zip(spans.start, spans.end, strict=True)]


@pytest.mark.parametrize(
    ("words", "post", "expected"),
    [
        ("हार", "बिहार में बारिश", None),
        ("बैंक", "बैंकों की बैठक", None),
        ("हार", "टीम की हार हुई", "हार"),
        ("கட", "கடை திறப்பு", None),
        ("กร", "กรุงเทพ", None),
        ("استحواذ", "تم اِسْتِحْوَاذ جديد", "اِسْتِحْوَاذ"),
        ("recall", "Huge 𝐫𝐞𝐜𝐚𝐥𝐥 today", "𝐫𝐞𝐜𝐚𝐥𝐥"),
        ("recall", "🚨 ʀᴇᴄᴀʟʟ today", "ʀᴇᴄᴀʟʟ"),
        ("acme", "Acme™ wins", "Acme"),
        ("IPO", "来年ＩＰＯへ", "ＩＰＯ"),
        ("Ｒ＆Ｄ", "More R&amp;D", "R&amp;D"),
        ("リコール", "大規模ﾘｺｰﾙ発表", "ﾘｺｰﾙ"),
        ("iflas", "İFLAS kararı", "İFLAS"),
        ("kapandı", "FABRİKA KAPANDI", "KAPANDI"),
        ("απεργία", "ΝΕΑ ΑΠΕΡΓΙΑ", "ΑΠΕΡΓΙΑ"),
        ("grève", "GREVE GENERALE", "GREVE"),
        ("greve", "la gre\u0300ve dure", "gre\u0300ve"),
        ("schließung", "DIE SCHLIESSUNG", "SCHLIESSUNG"),
        ("upadlosc", "Ogłoszono upadłość", "upadłość"),
        ("мои", "мой дом", None),
        ("data breach", "a data-breach notice", "data-breach"),
        ("spin-off", "the spin off closed", "spin off"),
        ("data breach", "data - breach", None),
        ("data breach", "Again! #DataBreach", "DataBreach"),
        ("data breach", "Again! #databreach", "databreach"),
        ("data breach", "é #big_data_breach_2025", "data_breach"),
        ("data breach", "a data #breach", "data #breach"),
        ("data breach", "databreach", None),
        ("layoffs", "#TechLayoffs2025 again", "Layoffs"),
        ("grève", "#GrèveGénérale", "Grève"),
        ("#TechLayoffs", "#techlayoffs", "#techlayoffs"),
        ("phone", "#iPhone", None),
        ("파업", "노조가 파업을 시작했다", "파업"),
        ("수입", "인수입니다", None),
        ("IPO", "내년 IPO를 추진", "IPO"),
        ("recall", "Wow news.example.org/big-recall-of-ca...", None),
        ("recall", "www.recall.example", None),
    ],
)
def test_patterns_and_queries_match_equivalent_spellings(words, post, expected):
    for pattern in (parse_pattern(words), compile_query(f'"{words}"').pattern):
        assert find_original_texts(pattern, post) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("pattern", "post", "expected"),
    [
        (r"बैंक\pL*", "बैंकों की बैठक", ["बैंकों"]),
        ("gr[èé]ve", "la grève", ["grève"]),
        ("co-?founder", "cofounder, co founder", ["cofounder", "co founder"]),
        (r"-\d+%|\d-\d", "up 5% to 3 1", []),
        ("a[ x]b", "a-b", []),
        ("（株）", "山田(株)", ["(株)"]),
    ],
)
def test_expansion_preserves_regular_expression_syntax(pattern, post, expected):
    assert find_original_texts(parse_pattern(pattern), post) == expected


def test_cells_are_stored_as_written():
    rule = parse_rule(RuleCells("Ｍ＆Ａ Straße", "Anchor", "1", "Ｍ＆Ａ|große|example.com/a"))
    assert (rule.scenario, rule.pattern) == ("Ｍ＆Ａ Straße", "Ｍ＆Ａ|große|example.com/a")


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("Zorvex", "𝗭𝗼𝗿𝘃𝗲𝘅"),
        ("Großvex", "GROSSVEX"),
        ("Ζόρβεξ", "ΖΟΡΒΕΞ"),
        ("Zırvex", "ZIRVEX"),
        ("Złotex", "Zlotex"),
    ],
)
def test_names_and_tokens_share_the_equivalences(name, spelling):
    text = normalise(spelling)
    assert [mention.entity for mention in MentionFinder([Entity(name)])(text)] == [name]
    name_hash, spelling_hash = tokenize_texts([normalise(name), text]).word_hash
    assert name_hash == spelling_hash


def test_a_word_with_vowel_signs_is_one_token():
    assert len(tokenize_texts(["बिहार बारिश"]).row) == 2
