"""The LF generator (Osprey, section 4.1): compiles rules to labeling functions and computes their votes.

Each text is scanned once. Every LF variant is computed from the match positions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarebird.arrays import Bools, Ints, count_cells
from rarebird.errors import InvalidInput, NotFound
from rarebird.posts.candidates import Candidates
from rarebird.rules import lf
from rarebird.rules.function_votes import FUNCTION_TEMPLATE, FUNCTION_TYPE
from rarebird.rules.lf import LF, LFRole
from rarebird.rules.matcher import Matcher, Spans
from rarebird.rules.matches import (
    Matches,
    compute_anchor_distances,
    compute_mention_relations,
)
from rarebird.rules.rule import ALL, ANCHOR, DESCRIPTION, EXCEPTION, OPPOSER, PATTERN_TYPES, SUPPORTER, Rule
from rarebird.rules.rule_matcher import RuleMatcher
from rarebird.rules.sheet import list_scenarios
from rarebird.rules.templates import Template, get_templates
from rarebird.rules.votes import Votes

TAG_LIST_RULE = Rule(ALL, "Entity only in a list of tags", -1)
"""Added to every sheet of a project with entities: an entity in a tag list is rarely the post's subject."""
COMPARISON_RULES = (Rule(ALL, "Entity loses a comparison", -1), Rule(ALL, "Entity wins a comparison", 1))
"""Added to a scenario with anchors of both polarities: "Acme gains against Bolt" is negative for Bolt."""
BUILT_IN_RULES = (TAG_LIST_RULE, *COMPARISON_RULES)

_COMPARISON_VARIANT = "against the entity"
_VARIANTS = (*lf.COUNT_VARIANTS, *lf.ANCHOR_VARIANTS, *lf.MENTION_VARIANTS, _COMPARISON_VARIANT)
_VARIANT_INDICES = {variant: index for index, variant in enumerate(_VARIANTS)}


def _compute_tag_list_mask(_: Rule, candidates: Candidates) -> Bools:
    """Return whether each row's entity is mentioned only in tag lists, with shape (row_count, 1)."""
    keys_outside_lists = {
        (post_index, mention.entity)
        for post_index, mentions in enumerate(candidates.mentions)
        for mention in mentions
        if not mention.in_list
    }
    row_keys = zip(candidates.post.tolist(), candidates.entities, strict=True)
    mask = [key[1] is not None and key not in keys_outside_lists for key in row_keys]
    return np.array(mask, dtype=bool).reshape(-1, 1)


def _get_template(rule: Rule) -> Template:
    if rule == TAG_LIST_RULE:
        return Template(lambda _: [lf.ONCE], _compute_tag_list_mask)
    if rule.type == FUNCTION_TYPE:
        return FUNCTION_TEMPLATE
    if rule.type not in get_templates():
        raise InvalidInput(f"The rule type `{rule.type}` comes from a plug-in that is not installed here.")
    return get_templates()[rule.type]


@dataclass(frozen=True)
class _CompiledScenario:
    lfs: list[LF]
    pattern_columns: Ints
    """The LF column of each pattern variant, or -1 if it has none. Shape (rule_count, len(_VARIANTS))."""
    template_columns: dict[Rule, int]
    """The first LF column of each template rule."""
    polarities: Ints
    """Shape (lf_count,)."""
    anchor_mask: Bools
    modifier_mask: Bools
    """Both masks have shape (rule_count,)."""


class LFGenerator:
    """Compiles a sheet to labeling functions. The result does not depend on the order of `rules`.

    `has_entities` adds the mention variants and the built-in rules.
    """

    def __init__(self, rules: Sequence[Rule], has_entities: bool = False) -> None:
        self.rules = sorted({*rules, *([TAG_LIST_RULE] if has_entities else [])}, key=lambda rule: rule.id)
        self.has_entities = has_entities
        self.scenarios = list_scenarios(rules)
        self.rule_matcher = RuleMatcher(self.rules)
        self.patterns = self.rule_matcher.patterns
        self._compiled_scenarios: dict[str, _CompiledScenario] = {}

    @cached_property
    def matcher(self) -> Matcher:
        """The matcher for `self.patterns`, compiled on first use."""
        return Matcher(self.patterns)

    def apply(self, candidates: Candidates, spans: Spans | None = None) -> ScanResult:
        """Match the pattern rules on `candidates`, and drop the anchor matches that overlap an exception.

        `spans` are the precomputed matches of `self.patterns` on `candidates.texts`, if available.
        """
        if spans is None:
            spans = self.matcher.find_spans(candidates.texts)
        matches = self.rule_matcher.find_matches(candidates.posts, candidates.texts, spans)
        return ScanResult(self, candidates, matches.map_to_rows(candidates))

    def compile_scenario(self, scenario: str) -> _CompiledScenario:
        """Return the cached LFs and column layout. Raises `NotFound` if `scenario` is unknown."""
        if scenario not in self.scenarios:
            raise NotFound(f"The sheet has no scenario `{scenario}`. It has: {', '.join(self.scenarios)}.")
        if scenario not in self._compiled_scenarios:
            lfs: list[LF] = []
            pattern_columns = np.full((len(self.rules), len(_VARIANTS)), -1)
            template_columns: dict[Rule, int] = {}
            for index, rule in enumerate(self.rules):
                for function in self._generate_lfs(rule, scenario):
                    if rule.type in PATTERN_TYPES:
                        pattern_columns[index, _VARIANT_INDICES[function.variant]] = len(lfs)
                    else:
                        template_columns.setdefault(rule, len(lfs))
                    lfs.append(function)
            anchor_signs = np.array(
                [rule.polarity * (rule.type == ANCHOR and rule.scenario == scenario) for rule in self.rules]
            )
            has_comparisons = self.has_entities and anchor_signs.min() < 0 < anchor_signs.max()
            for rule in COMPARISON_RULES if has_comparisons else ():
                is_opposite_anchor = anchor_signs == -rule.polarity
                pattern_columns[is_opposite_anchor, _VARIANT_INDICES[_COMPARISON_VARIANT]] = len(lfs)
                lfs.append(LF(rule, lf.ONCE, LFRole.BROAD, rule.polarity))
            self._compiled_scenarios[scenario] = _CompiledScenario(
                lfs,
                pattern_columns,
                template_columns,
                np.array([function.polarity for function in lfs], dtype=np.int8),
                anchor_mask=anchor_signs != 0,
                modifier_mask=pattern_columns[:, _VARIANT_INDICES[lf.WITH_ANCHOR]] >= 0,
            )
        return self._compiled_scenarios[scenario]

    def _generate_lfs(self, rule: Rule, scenario: str) -> Iterator[LF]:
        variants = lf.COUNT_VARIANTS + (lf.MENTION_VARIANTS if self.has_entities else ())
        if not rule.applies_to(scenario):
            if rule.type == ANCHOR and rule.polarity > 0:
                yield LF(rule, lf.ONCE, LFRole.RIVAL, -1)
        elif rule.type == ANCHOR:
            yield from (LF(rule, variant, LFRole.ANCHOR, rule.polarity) for variant in variants)
        elif rule.type in (SUPPORTER, OPPOSER):
            yield from (
                LF(rule, variant, LFRole.MODIFIER, rule.polarity) for variant in variants + lf.ANCHOR_VARIANTS
            )
        elif rule.type not in (EXCEPTION, DESCRIPTION):
            template = _get_template(rule)
            role = LFRole.ANCHOR if template.anchor else LFRole.BROAD
            yield from (LF(rule, variant, role, rule.polarity) for variant in template.variants(rule))


class ScanResult:
    """The matches of a sheet on candidates. `matches.rule` indexes `generator.rules`."""

    def __init__(self, generator: LFGenerator, candidates: Candidates, matches: Matches) -> None:
        self.generator = generator
        self.candidates = candidates
        self.matches = matches
        self._template_hits = candidates.template_hits

    def compute_votes(self, scenario: str, rows: Ints | None = None) -> Votes:
        """Return the vote matrix of `scenario`, with shape (len(rows), lf_count).

        `rows` are distinct candidate indices, by default all of them.
        """
        compiled = self.generator.compile_scenario(scenario)
        rows = np.arange(len(self.candidates)) if rows is None else rows
        output_rows = np.full(len(self.candidates), -1)
        output_rows[rows] = np.arange(len(rows))
        shared_rows, flat_indices = self._shared_variant_hits
        hit_indices = np.flatnonzero((row_mask := output_rows >= 0)[shared_rows])
        cells = [(shared_rows[hit_indices], compiled.pattern_columns.take(flat_indices[hit_indices]))]
        for variant, matches in self._iter_anchor_variant_matches(compiled, row_mask):
            cells.append((matches.row, compiled.pattern_columns[matches.rule, _VARIANT_INDICES[variant]]))
        for rule, first_column in compiled.template_columns.items():
            if rule not in self._template_hits:
                self._template_hits[rule] = np.nonzero(_get_template(rule).fire(rule, self.candidates))
            cells.append((self._template_hits[rule][0], self._template_hits[rule][1] + first_column))
        vote_rows, vote_columns = map(np.concatenate, zip(*cells, strict=True))
        is_included = ((vote_rows := output_rows[vote_rows]) >= 0) & (vote_columns >= 0)
        matrix = count_cells(
            vote_rows[is_included], vote_columns[is_included], (len(rows), len(compiled.lfs))
        )
        matrix.data = compiled.polarities[matrix.indices]
        return Votes(matrix, compiled.lfs)

    @cached_property
    def _shared_variant_hits(self) -> tuple[Ints, Ints]:
        """The hits of the scenario-independent variants: rows, and flat indices into `pattern_columns`."""
        matches = self.matches
        row_rule_keys = matches.row * len(self.generator.rules) + matches.rule
        _, first_indices, match_counts = np.unique(row_rule_keys, return_index=True, return_counts=True)
        spans_per_match = self.generator.rule_matcher.spans_per_match[matches.rule[first_indices]]
        selectors: dict[str, Bools | Ints] = {
            lf.ONCE: first_indices,
            lf.TWICE: first_indices[match_counts >= 2 * spans_per_match],
        }
        if self.generator.has_entities:
            distances, *relation_masks = compute_mention_relations(matches, self.candidates)
            masks = [*(distances <= max_distance for max_distance in lf.MENTION_DISTANCES), *relation_masks]
            selectors.update(zip((*lf.MENTION_VARIANTS, _COMPARISON_VARIANT), masks, strict=True))
        flat_indices = [
            matches.rule[selector] * len(_VARIANTS) + _VARIANT_INDICES[variant]
            for variant, selector in selectors.items()
        ]
        rows = [matches.row[selector] for selector in selectors.values()]
        return np.concatenate(rows), np.concatenate(flat_indices)

    def _iter_anchor_variant_matches(
        self, compiled: _CompiledScenario, row_mask: Bools
    ) -> Iterator[tuple[str, Matches]]:
        """Yield each of `lf.ANCHOR_VARIANTS` with the modifier matches in `row_mask` that satisfy it."""
        matches = self.matches
        anchors = matches.select(np.flatnonzero(compiled.anchor_mask[matches.rule] & row_mask[matches.row]))
        has_anchor = np.zeros(len(self.candidates), dtype=bool)
        has_anchor[anchors.row] = True
        modifiers = matches.select(
            np.flatnonzero(compiled.modifier_mask[matches.rule] & has_anchor[matches.row])
        )
        if len(modifiers.row):
            yield lf.WITH_ANCHOR, modifiers
            # A match by author has no position, and so no distance to another match.
            modifiers, anchors = modifiers.select(modifiers.end > 0), anchors.select(anchors.end > 0)
            side_distances = compute_anchor_distances(modifiers, anchors, self.candidates)
            for variants, distances in zip((lf.BEFORE_ANCHOR, lf.AFTER_ANCHOR), side_distances, strict=True):
                for variant, max_distance in zip(variants, lf.ANCHOR_DISTANCES, strict=True):
                    yield variant, modifiers.select(distances <= max_distance)
