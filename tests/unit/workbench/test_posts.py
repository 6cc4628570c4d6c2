import html
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from rarebird.posts.normalise import OffsetMap, normalise
from rarebird.schemas.results import Span
from rarebird_workbench.components.posts import build_highlighted_html, is_web_link


def test_span_offsets_are_code_points():
    assert build_highlighted_html("🎉 we merge", hit=[Span(5, 10)]) == '🎉 we <mark class="hit">merge</mark>'


def test_overlapping_spans_combine_their_classes():
    assert build_highlighted_html("abc", pro=[Span(0, 2), Span(0, 1)], entity=[Span(1, 3)]) == (
        '<mark class="pro">a</mark><mark class="pro entity">b</mark><mark class="entity">c</mark>'
    )


def test_character_references_are_decoded_then_escaped():
    stored_text = "&lt;b&gt; AT&amp;amp;T&#39;s M&amp;A https://example.com/?a&copy=1"
    start = normalise(stored_text).index("M&A")
    assert build_highlighted_html(
        stored_text, hit=[Span(*OffsetMap(stored_text).get_original_span(start, start + 3))]
    ) == ('&lt;b&gt; AT&amp;T&#x27;s <mark class="hit">M&amp;A</mark> https://example.com/?a&amp;copy=1')


@settings(derandomize=True, deadline=None)
@given(st.text("<>&\"'a; 🎉"), st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)).map(sorted)))
def test_text_is_escaped_and_preserved_for_any_spans(text, spans):
    unmarked_html = re.sub(
        '<mark class="hit">|</mark>', "", build_highlighted_html(text, hit=[Span(*span) for span in spans])
    )
    assert not {"<", ">", '"'} & set(unmarked_html)
    assert html.unescape(unmarked_html) == text


def test_only_http_urls_are_web_links():
    non_web_links = [
        None,
        "",
        "javascript:alert(1)",
        " javascript://https://",
        "data:text/html,x",
        "//example.com",
    ]
    assert list(filter(is_web_link, [*non_web_links, "HTTPS://example.com/1"])) == ["HTTPS://example.com/1"]
