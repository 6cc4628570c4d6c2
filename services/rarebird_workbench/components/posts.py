"""Render a post's text with highlighted spans, and the explanation of its score."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from html import escape
from itertools import pairwise

from nicegui import ui

from rarebird.posts.normalise import unescape_html
from rarebird.rules.rule import ANCHOR, PATTERN_TYPES
from rarebird.schemas.results import Explanation, Span
from rarebird_workbench.components.layout import add_box, add_text
from rarebird_workbench.formatting import format_explanation


def build_highlighted_html(text: str, **spans: Iterable[Span]) -> str:
    """Return `text` as escaped HTML, with each span in a `<mark>` whose CSS class is its keyword.

    Character references in the stored text are decoded, so that it reads as its author wrote it. Spans are
    code-point offsets into the stored text, and may overlap.
    """
    depth_changes = defaultdict[int, Counter[str]](Counter)
    for css_class, class_spans in spans.items():
        for span in class_spans:
            depth_changes[span.start][css_class] += 1
            depth_changes[span.end][css_class] -= 1
    segments, depths = [], Counter[str]()
    for start, end in pairwise(sorted({0, len(text), *depth_changes})):
        depths.update(depth_changes[start])
        segment, classes = escape(unescape_html(text[start:end])), " ".join(+depths)
        segments.append(f'<mark class="{classes}">{segment}</mark>' if classes else segment)
    return "".join(segments)


def is_web_link(link: str | None) -> bool:
    """Return whether `link` is an HTTP or HTTPS URL, and so is safe as an `href`."""
    return (link or "").lower().startswith(("http://", "https://"))


def render_post_text(text: str, **spans: Iterable[Span]) -> ui.html:
    """Render `text`, with `spans` highlighted as in `build_highlighted_html`."""
    return ui.html(build_highlighted_html(text, **spans)).classes("post").props("dir=auto")


def render_highlighted_post(text: str, explanation: Explanation) -> None:
    """Render `text`, highlighting entity mentions and the matches of positive and negative rules."""
    spans_by_class = {
        css_class: [span for rule in explanation.rules if rule.polarity == polarity for span in rule.spans]
        for css_class, polarity in (("pro", 1), ("con", -1))
    }
    render_post_text(text, entity=explanation.entity_spans, **spans_by_class)


def render_explanation(explanation: Explanation, score: float) -> None:
    """Render a chip for each matched rule, and a sentence that explains `score`."""
    with add_box("line tight why"):
        add_text("Why", "label")
        for rule in explanation.rules:
            css_class, sign = ("pro", "+") if rule.polarity > 0 else ("con", "−")
            chip = add_text(
                f"{sign} {rule.pattern if rule.type in PATTERN_TYPES else rule.type}",
                f"chip {css_class}",
                "span",
            )
            chip.props["title"] = f"{rule.type} of {rule.scenario}: {rule.pattern}"
        if not any(rule.type == ANCHOR and rule.polarity > 0 for rule in explanation.rules):
            add_text("No anchor speaks for it.", "quiet small")
        add_text(format_explanation(explanation, score), "quiet small")
