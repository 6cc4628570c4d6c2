"""The "Try any text" card, which scores a text and gives the reason if it would notify nobody."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rarebird.monitoring.counterparts import parse_event
from rarebird.monitoring.mutes import matches_mute
from rarebird.monitoring.phrases import EntityDirectory
from rarebird.monitoring.tokens import tokenize_alert
from rarebird.posts.mentions import MentionFinder
from rarebird.posts.normalise import normalise
from rarebird.posts.post import Post
from rarebird.rules.query_matcher import find_query_spans
from rarebird.rules.rule import ANCHOR, EXCEPTION, Rule
from rarebird.rules.rule_matcher import compile_rule
from rarebird.schemas.results import Explanation, Result
from rarebird_workbench.components.controls import add_text_input, add_textarea
from rarebird_workbench.components.layout import add_badge, add_box, add_callout, add_card, add_text
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.components.posts import render_explanation, render_highlighted_post
from rarebird_workbench.page_context import PageContext

_MAX_LISTED_RESULTS = 10


@dataclass(frozen=True)
class _Outcome:
    """`thresholds` are the live gates' by scenario. Each of `reasons` is a sentence."""

    results: list[Result]
    thresholds: dict[str, float]
    reasons: list[str]


class TextTrial:
    """Renders the card."""

    def __init__(self, context: PageContext) -> None:
        self._context, self._client = context, context.client
        with add_card("Try any text"):
            self._text_input = add_textarea("Text of a post", "Nothing that you type here is stored.")
            self._author_input = add_text_input("Author", placeholder="A handle, if it matters")
            panel = Panel(self._score_text, _render_outcome, "Scoring…")
        for control in (self._text_input, self._author_input):
            control.props("debounce=250").on_value_change(lambda: panel.reload())

    @cached_property
    def _mention_finder(self) -> MentionFinder:
        return MentionFinder(self._client.get_entities().entities)

    def _score_text(self) -> _Outcome | None:
        if not (text := self._text_input.value or "").strip():
            return None
        author = (self._author_input.value or "").strip().removeprefix("@") or None
        results = self._client.predict([Post("tried", text, author)], scores=True)
        release = self._client.get_release(self._client.get_project().live_release)
        rules = self._client.get_sheet(release.provenance.sheet_version).rules
        if (
            not results
            and self._context.project.entities
            and not self._mention_finder(normalise(text), author)
        ):
            reasons = [_describe_untracked_names(text)]
        else:
            silent_scenarios = {item.gate.scenario for item in release.scenarios} - {
                result.scenario for result in results if result.alert
            }
            reasons = list(_iter_cancellations(normalise(text), rules, silent_scenarios))
        if not results and not reasons:
            reasons = ["No alert. It matches no anchor, and its words point to no scenario."]
        if any(result.alert for result in results):
            reasons += [
                f"It would notify nobody: the {mute.kind} `{mute.value}` is muted."
                for mute in self._client.list_mutes()
                if matches_mute(mute, text, author)
            ]
        return _Outcome(
            sorted(results, key=lambda result: (not result.alert, -result.score))[:_MAX_LISTED_RESULTS],
            {item.gate.scenario: item.gate.threshold for item in release.scenarios},
            reasons,
        )


def _describe_untracked_names(text: str) -> str:
    names = parse_event(
        tokenize_alert(text, Explanation([], 0, None, [])), None, EntityDirectory()
    ).counterparts
    return "No alert. It mentions no tracked entity." + f" Not tracked: {', '.join(names)}." * bool(names)


def _iter_cancellations(text: str, rules: list[Rule], scenarios: set[str]) -> Iterator[str]:
    """Yield a sentence for each exception that overlaps an anchor match of one of `scenarios`."""
    anchors, exceptions = (
        [
            (rule, span)
            for rule in rules
            if rule.type == rule_type
            for spans in [find_query_spans(compile_rule(rule), [Post("", text)], [text])]
            for span in zip(spans.start.tolist(), spans.end.tolist(), strict=True)
        ]
        for rule_type in (ANCHOR, EXCEPTION)
    )
    yield from dict.fromkeys(
        f"No {scenario} alert: the exception `{exception.expression}` "
        f"cancels the anchor `{anchor.expression}`."
        for scenario in sorted(scenarios)
        for anchor, (anchor_start, anchor_end) in anchors
        for exception, (start, end) in exceptions
        if anchor.applies_to(scenario)
        and exception.applies_to(scenario)
        and start < anchor_end
        and anchor_start < end
    )


def _render_outcome(outcome: _Outcome | None) -> None:
    if outcome is None:
        return
    for reason in outcome.reasons:
        add_callout(reason)
    with add_box("list"):
        for result in outcome.results:
            with add_box("stack tight"):
                with add_box("line tight"):
                    add_badge("Alert" if result.alert else "No alert", "good" if result.alert else "")
                    add_text(" · ".join(filter(None, [result.scenario, result.entity])), "strong clip grow")
                comparison = "reaches" if result.alert else "is under"
                threshold = outcome.thresholds.get(result.scenario, 1)
                add_text(
                    f"Its score, {result.score:.3f}, {comparison} the threshold of {threshold:.3f}.", "small"
                )
                render_highlighted_post(result.text, result.why)
                render_explanation(result.why, result.score)
