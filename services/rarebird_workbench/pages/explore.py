"""Explore page: show a selected post, and turn its words or a suggestion into a rule."""

import re
from dataclasses import replace
from functools import partial
from itertools import takewhile

from nicegui import ui

from rarebird.errors import InvalidInput
from rarebird.formatting import format_count
from rarebird.rules.rule import ANCHOR, PATTERN_TYPES, Rule
from rarebird.rules.schemas import Suggestion
from rarebird.schemas.selection import Query, Strategy
from rarebird_workbench.browser_state import DraftStore, bind_to_url
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.composer import RuleEditor, get_count_unit, preview_rule
from rarebird_workbench.components.controls import (
    add_button,
    add_link_button,
    add_select,
    add_text_input,
    show_notification,
)
from rarebird_workbench.components.description import list_descriptions, render_descriptions
from rarebird_workbench.components.layout import (
    add_badge,
    add_box,
    add_callout,
    add_card,
    add_empty_state,
    add_heading,
    add_text,
)
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.components.posts import render_post_text
from rarebird_workbench.components.suggestions import SUGGESTION_COUNT, render_suggestions
from rarebird_workbench.page_context import PageContext

_STRATEGY_LABELS = {
    Strategy.DEFAULT: "The most useful posts",
    Strategy.MISSED: "Posts that the rules miss",
    Strategy.FALSE_ALERTS: "Likely false alerts",
    Strategy.UNCERTAINTY: "Posts in doubt",
    Strategy.DISAGREEMENT: "Where rules disagree",
    Strategy.MISMATCH: "Where rules and model differ",
    Strategy.TEACHER: "Where rules and teacher differ",
    Strategy.ABSTAIN: "Posts with fewest votes",
    Strategy.UTILITY: "Posts with promising words",
    Strategy.RANDOM: "Posts at random",
}
# A drag may end outside the post, so the document receives `mouseup`, and the range is clipped to the post.
_EMIT_SELECTION_JS = """({currentTarget: post}) => document.addEventListener("mouseup", () => {
  if (getSelection().isCollapsed) return;
  const range = getSelection().getRangeAt(0).cloneRange(), before = new Range(), after = new Range();
  if (!range.intersectsNode(post)) return;
  if (!post.contains(range.startContainer)) range.setStart(post, 0);
  if (!post.contains(range.endContainer)) range.setEnd(post, post.childNodes.length);
  before.selectNodeContents(post); before.setEnd(range.startContainer, range.startOffset);
  after.selectNodeContents(post); after.setStart(range.endContainer, range.endOffset);
  if (range.toString().trim()) emit(before.toString(), range.toString(), after.toString());
}, {once: true})"""


def build_selection_query(before: str, selected: str, after: str) -> str:
    """Return a query for the phrase `selected`, extended to word boundaries.

    `before` and `after` are the text on either side of the selection. A phrase cannot contain a quotation
    mark or an asterisk, so those split it into several.
    """

    def is_word_character(character: str) -> bool:
        # Scripts from Thai up are mostly written without spaces, and a rule may start anywhere in them.
        return character.isalnum() and not "\u0e00" <= character < "\u1e00" and character < "\u2e80"

    head = (
        "".join(takewhile(is_word_character, reversed(before)))[::-1]
        if is_word_character(selected[:1])
        else ""
    )
    tail = "".join(takewhile(is_word_character, after)) if is_word_character(selected[-1:]) else ""
    phrases = (" ".join(part.split()) for part in re.split('["“”„«»＂*＊]', head + selected + tail))
    return " ".join(f'"{phrase}"' for phrase in phrases if phrase)


def render_page(context: PageContext) -> None:
    """Render the explore page, or an empty state if the project has no posts or no scenario."""
    scenario = context.query.get("scenario") or next(iter(context.project.scenarios), "")
    if not context.project.posts:
        with add_card(), add_empty_state("explore", "No posts to explore", "Import or collect some first."):
            add_link_button("Add posts", context.build_url("start"), "primary")
    elif not scenario or context.query.get("new"):
        _render_keyword_form(context)
    else:
        _ExplorePage(context, scenario)


def _render_keyword_form(context: PageContext) -> None:
    async def start_scenario() -> None:
        name, search = name_input.value.strip(), search_input.value
        if not (name and search.strip()):
            raise InvalidInput("Fill in both “Name” and “Words to start from”.")
        if not (await run_in_thread(context.client.preview_pattern, search, None, 1)).hits:
            raise InvalidInput("No post has the “Words to start from”. Try others.")
        ui.navigate.to(context.build_url("explore", scenario=name, search=search))

    with add_card("Start a scenario from keywords", "narrow"):
        add_text("A scenario is one yes or no question about a post. Rarebird suggests its rules.", "quiet")
        name_input = add_text_input("Name", placeholder="Layoffs").props("autofocus")
        search_input = add_text_input("Words to start from", placeholder="layoffs|job cuts")
        with add_box("line"):
            add_button("Find posts", start_scenario, "primary", enabled=context.is_editor)
            add_link_button("Start from a sentence", context.build_url("scenarios"), "quiet")


class _ExplorePage:
    def __init__(self, context: PageContext, scenario: str) -> None:
        self._context, self._client, self._scenario = context, context.client, scenario
        with add_box("line toolbar"):
            scenario_select: ui.select = add_select(
                "Scenario",
                sorted({*context.project.scenarios, scenario}),
                scenario,
                lambda: ui.navigate.to(context.build_url("explore", scenario=scenario_select.value)),
            )
            self._strategy_select = add_select(
                "Show me",
                _STRATEGY_LABELS,
                Strategy(context.get_query_choice("show", list(_STRATEGY_LABELS))),
                self._show_next_post,
            ).classes("wider")
            self._strategy_select.set_enabled(context.is_editor)
            self._search_input = add_text_input(
                "Only posts with", context.query.get("search", ""), "Words, then Enter"
            ).classes("wider")
            self._search_input.on("keydown.enter", self._show_next_post)
            add_box("grow")
            add_link_button("New scenario", context.build_url("scenarios"), icon="add")
        bind_to_url(show=self._strategy_select, search=self._search_input)
        with add_box("split fill"):
            with add_box("stack scrolls"):
                self._result_box = add_box("stack")
                Panel(
                    lambda: list_descriptions(self._client.get_sheet().rules, scenario),
                    render_descriptions,
                    "",
                )
                with add_box("card selected-post", "section").props("aria-label=Post"):
                    self._post_panel = Panel(self._load_next_post, self._render_post, "Choosing a post…")
                with add_card("Suggested rules", "suggested"):
                    self._suggestions_box = add_box("stack")
            with add_card("New rule", "scrolls"):
                self._rule_editor = RuleEditor(
                    context, scenario, list(PATTERN_TYPES), self._render_buttons, self._record_draft
                )
        self._draft_store = DraftStore(context, f"explore/{scenario}", Rule, self._rule_editor.set_rule)

    def _record_draft(self) -> None:
        self._draft_store.save(self._rule_editor.rule)

    def _render_buttons(self) -> None:
        with add_box("line"):
            add_button(
                "Add the rule",
                lambda: self._add_rule(self._rule_editor.get_complete_rule()),
                "primary",
                enabled=self._context.is_editor,
            )

    def _show_next_post(self) -> None:
        self._suggestions_box.clear()
        self._post_panel.reload(reset=True)

    def _load_next_post(self) -> list[Query]:
        if not self._context.is_editor:
            return []
        return self._client.select_next_posts(
            self._scenario, 1, self._strategy_select.value, self._search_input.value
        )

    def _render_post(self, posts: list[Query]) -> None:
        post = next(iter(posts), None)
        if not self._context.is_editor:
            add_text(
                "Choosing posts needs an editor's key. You can still read suggestions, and try patterns.",
                "quiet",
            )
        elif post is None:
            add_empty_state(
                "done_all", "No more posts of this kind", "Choose another kind above, or change the words."
            )
        else:
            with add_box("line"):
                add_heading("Does this post call for a rule?")
                if post.entity:
                    add_badge(post.entity, "accent")
            post_element = render_post_text(post.text, entity=post.entity_spans).classes("large")
            post_element.on(
                "mousedown",
                lambda e: self._set_query_from_selection(*map(str, e.args)),
                js_handler=_EMIT_SELECTION_JS,
            )
            with add_box("reason"):
                add_text("Why this post", "label")
                add_text(post.reason)
            with add_box("line spread"):
                add_text("Select words in the post to start a rule from them.", "quiet")
                add_button("Next post", self._show_next_post, icon="arrow_forward")
        load_suggestions = partial(
            self._client.suggest_rules,
            self._scenario,
            SUGGESTION_COUNT,
            post.id if post else None,
            self._search_input.value,
        )
        with self._suggestions_box.clear():
            Panel(load_suggestions, self._render_suggestions, "Looking for rules…")

    def _set_query_from_selection(self, before: str, selected: str, after: str) -> None:
        query = build_selection_query(before, selected, after)
        self._rule_editor.set_rule(replace(self._rule_editor.rule, pattern="", query=query))

    def _render_suggestions(self, suggestions: list[Suggestion]) -> None:
        render_suggestions(self._context, suggestions, self._add_rule, self._rule_editor.set_rule)

    async def _add_rule(self, rule: Rule) -> None:
        preview = await run_in_thread(preview_rule, self._client, rule, 1)
        project_before = await run_in_thread(self._client.get_project)
        sheet = await run_in_thread(self._client.add_rules, [rule])
        if sheet.version == project_before.sheet_version:
            show_notification("The sheet already has this rule.")
            return
        effect = f"It matches {format_count(preview.hits, get_count_unit(self._context))}"
        if rule.type == ANCHOR:
            effect += f", and {preview.new_hits:,} of them had no anchor before"
        with (
            self._result_box.clear(),
            add_callout(f"Added the {rule.type.lower()} `{rule.expression}`. {effect}.", "good"),
        ):
            add_link_button("Train", self._context.build_url("releases"), "quiet")
        self._rule_editor.set_rule(Rule(self._scenario, ANCHOR, 1))
        self._show_next_post()
