"""Rule suggestions: the terms that best separate likely positives on rows the sheet does not cover yet."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np

from rarebird.arrays import Bools, Floats, Ints
from rarebird.posts.dictionary import WordCategory, get_word_categories
from rarebird.rules.rule import ANCHOR, OPPOSER, SUPPORTER, Rule
from rarebird.rules.schemas import Suggestion
from rarebird.selection.candidate_statistics import NEGATIVE, POSITIVE, CandidateStatistics
from rarebird.selection.keywords import MIN_FREQUENT_WORD_EDGE, compute_keyword_weights
from rarebird.selection.search_filter import SearchFilter
from rarebird.selection.text_model import find_covered_terms

_SHORTLIST_SIZE = 300
_MAX_EXAMPLES = 3
# The pseudo-count of posts at the base rate, which shrinks the precision of a term with few hits.
_PRIOR_COUNT = 10
_MIN_NEW_HITS = 2
# A single word is easier to read and has more hits, so the utility of a word pair is discounted.
_PAIR_DISCOUNT = 0.8
# A name is specific to one story, while a common word generalizes to the next, so names are discounted too.
_NAME_DISCOUNT = 0.4
# A supporter or opposer is discounted in proportion to its frequency above this fraction of the rows and this
# many rows: `the` may separate the current hits by coincidence, but will not generalize.
_STOPWORD_FRACTION, _STOPWORD_MIN_ROWS = 0.005, 100
# In a rare scenario, a term's estimated precision must be at least this multiple of the base rate.
_MIN_LIFT = 5
_MIN_PRECISION = 0.02
# The mean probability of an opposer's hits is at most the first value, and at most the second value times the
# mean over all anchored rows.
_MAX_OPPOSED_PROBABILITY, _MAX_OPPOSED_LIFT = 0.3, 0.6
# Even a precise anchor has relatively improbable hits. So the mean text score of an opposer's hits must also
# be at most this many standard deviations above the corpus mean, with at least this many hits.
_MAX_OPPOSED_Z_SCORE, _MIN_OPPOSED_HITS = 0.25, 3
# Alternatively, this many of its hits have a negative label, and they outnumber the hits with a positive
# label and those with none by these factors.
_MIN_NEGATIVE_LABELS, _NEGATIVES_PER_POSITIVE, _NEGATIVES_PER_UNLABELED = 2, 4, 0.25
# A frequent word shares a few negative labels by coincidence, so it needs this many, and no positive one.
_MIN_FREQUENT_TERM_NEGATIVE_LABELS = 5
_SUFFIXES = ("", "e", "s", "es", "d", "ed", "ing")
_MIN_STEM_LENGTH = 4
# An inflection is added to a word's pattern if its mean edge exceeds this fraction of the word's.
_MIN_INFLECTION_EDGE_RATIO = 0.6


@dataclass(frozen=True)
class _RuleSpec:
    """The type and polarity of the rules to suggest, and the arrays that score their terms.

    Such a rule has an effect on the rows of `scope_mask`, and adds a new vote on those of `uncovered_mask`.
    `correct_probabilities` is the probability, per row, that its vote is correct. `excluded_term_mask` has
    shape (term_count,).
    """

    type: str
    polarity: int
    scope_mask: Bools
    uncovered_mask: Bools
    correct_probabilities: Floats
    excluded_term_mask: Bools


class RuleSuggester:
    """Suggests rules for `scenario`. If `row` is not None, every suggestion matches that row.

    If that row has a label, from a review or the teacher, the rules vote for that label, and the types
    that the row lacks come first.
    """

    def __init__(
        self,
        statistics: CandidateStatistics,
        scenario: str,
        search_filter: SearchFilter | None,
        row: int | None,
    ) -> None:
        self._statistics, self._search_filter = statistics, search_filter
        self._scenario, self._row = scenario, row
        self._index = index = statistics.index
        self._probabilities = (
            search_filter.compute_probabilities() if search_filter else statistics.probabilities
        )
        self._used_patterns = {
            lf.rule.expression.lower() for lf in statistics.lfs if lf.rule.applies_to(scenario)
        }
        self._row_terms = None if row is None else index.vectors[[row]].indices

    def suggest_rules(self, max_count: int) -> list[Suggestion]:
        """Return up to `max_count` suggestions: the search pattern, then each rule type round-robin."""
        if not len(self._index):
            return []
        specs = list(self._iter_rule_specs())
        search_suggestions = self._suggest_search_pattern(specs[0])
        if (row := self._row) is not None and (label := self._statistics.labels[row]):
            specs = [spec for spec in specs if spec.polarity == label]
            specs.sort(key=lambda spec: not spec.uncovered_mask[row])
        interleaved = chain.from_iterable(zip_longest(*map(self._iter_suggestions, specs)))
        suggestions = chain(search_suggestions, filter(None, interleaved))
        return list(islice(suggestions, max_count))

    def _iter_rule_specs(self) -> Iterator[_RuleSpec]:
        """Yield positive anchors, then negative anchors (balanced) or supporters and opposers (rare)."""
        statistics, probabilities = self._statistics, self._probabilities
        all_rows_mask, anchored_mask = np.ones(len(self._index), dtype=bool), statistics.is_anchored[POSITIVE]
        covered_term_mask = statistics.covered_term_mask[POSITIVE] | statistics.covered_term_mask[NEGATIVE]
        correct_probabilities = probabilities
        if self._row is not None and not statistics.is_balanced and not anchored_mask[self._row]:
            # A request for a post with no positive anchor implies that the post is positive.
            correct_probabilities = np.where(
                self._index.make_row_mask(np.array([self._row])), 1, probabilities
            )
        precisions = self._index.sum_by_term(correct_probabilities) / self._index.document_frequency.clip(1)
        base_rate = probabilities.mean()
        # A high base rate makes a lift of _MIN_LIFT unattainable, hence the upper bound.
        min_precision = np.clip(_MIN_LIFT * base_rate, _MIN_PRECISION, (1 + base_rate) / 2)
        imprecise_mask = precisions < min_precision * (not statistics.is_balanced)
        yield _RuleSpec(
            ANCHOR,
            1,
            all_rows_mask,
            ~anchored_mask,
            correct_probabilities,
            covered_term_mask | imprecise_mask,
        )
        if statistics.is_balanced:
            yield _RuleSpec(
                ANCHOR,
                -1,
                all_rows_mask,
                ~statistics.is_anchored[NEGATIVE],
                1 - probabilities,
                covered_term_mask,
            )
        elif (
            anchored_mask.any()
            and not self._search_filter
            and (self._row is None or anchored_mask[self._row])
        ):
            frequent_mask = self._index.frequent_term_mask
            stopword_mask = frequent_mask & (precisions < MIN_FREQUENT_WORD_EDGE)
            opposer_mask = self._find_improbable_terms(anchored_mask) & ~covered_term_mask
            opposer_mask[self._index.terms.word_count :] &= ~frequent_mask[self._index.terms.word_count :]
            opposer_mask |= self._find_negatively_labeled_terms(anchored_mask)
            for rule_type, class_index, correct_probabilities, unsuitable_mask in (
                (SUPPORTER, POSITIVE, probabilities, imprecise_mask | stopword_mask | covered_term_mask),
                (OPPOSER, NEGATIVE, 1 - probabilities, ~opposer_mask),
            ):
                voted_mask = statistics.modifier_counts[class_index] > 0
                excluded_term_mask = unsuitable_mask | find_covered_terms(self._index, voted_mask)
                yield _RuleSpec(
                    rule_type,
                    2 * class_index - 1,
                    anchored_mask,
                    anchored_mask & ~voted_mask,
                    correct_probabilities,
                    excluded_term_mask,
                )

    def _find_negatively_labeled_terms(self, anchored_mask: Bools) -> Bools:
        """Return a mask of the terms whose anchored hits the reviews or the teacher mostly call negative."""
        negative_counts, unlabeled_counts, positive_counts = (
            self._index.sum_by_term(anchored_mask & (self._statistics.labels == label)).round()
            for label in (-1, 0, 1)
        )
        min_counts = _NEGATIVES_PER_POSITIVE * positive_counts + _NEGATIVES_PER_UNLABELED * unlabeled_counts
        is_unanimous = (negative_counts >= _MIN_FREQUENT_TERM_NEGATIVE_LABELS) & (positive_counts == 0)
        return np.asarray(
            (negative_counts >= np.maximum(min_counts, _MIN_NEGATIVE_LABELS))
            & (is_unanimous | ~self._index.frequent_term_mask)
        )

    def _find_improbable_terms(self, anchored_mask: Bools) -> Bools:
        """Return a mask of the terms whose anchored hits are improbable, and resemble background text.

        The text score of a row with a negative label is ignored.
        """
        sum_by_term, probabilities = self._index.sum_by_term, self._probabilities
        scores = self._statistics.text_model.scores
        anchored_mean = probabilities[anchored_mask].mean()
        max_probability = np.minimum(_MAX_OPPOSED_PROBABILITY, _MAX_OPPOSED_LIFT * anchored_mean)
        excess_probabilities = probabilities - max_probability
        not_negative_mask = self._statistics.labels >= 0
        excess_scores = (scores - scores.mean() - _MAX_OPPOSED_Z_SCORE * scores.std()) * not_negative_mask
        return np.asarray(
            (sum_by_term(anchored_mask).round() >= _MIN_OPPOSED_HITS)
            & (sum_by_term(anchored_mask * excess_probabilities) <= 0)
            & (sum_by_term(anchored_mask * excess_scores) <= 0)
        )

    def _suggest_search_pattern(self, spec: _RuleSpec) -> Iterator[Suggestion]:
        """Yield the search pattern itself as an anchor, if it is new and has uncovered hits."""
        pattern = self._search_filter.pattern if self._search_filter else ""
        if pattern and pattern.lower() not in self._used_patterns:
            rows = self._index.search(pattern)
            if spec.uncovered_mask[rows].any() and (self._row is None or self._row in rows):
                yield self._build_suggestion(spec, pattern, rows)

    def _iter_suggestions(self, spec: _RuleSpec) -> Iterator[Suggestion]:
        """Yield rules greedily by utility, so that each covers rows that the earlier ones do not.

        A row's edge is the probability that the vote is correct minus its mean over `spec.scope_mask`. A
        term's gain is the sum of the edges of its uncovered rows.
        """
        index, terms = self._index, self._index.terms
        if not spec.scope_mask.any():
            return
        scope_mean = spec.correct_probabilities[spec.scope_mask].mean()
        edges = (spec.correct_probabilities - scope_mean).astype(np.float32)
        uncovered_mask = spec.uncovered_mask.copy()
        if self._search_filter and self._search_filter.pattern and spec.polarity > 0:
            uncovered_mask[index.search(self._search_filter.pattern)] = False
        hit_counts = index.sum_by_term(uncovered_mask).round()
        gains = index.sum_by_term(edges * uncovered_mask)
        utilities = (
            _compute_utility(gains, hit_counts) * (hit_counts >= _MIN_NEW_HITS) * ~spec.excluded_term_mask
        )
        eligible_terms = (
            np.flatnonzero(utilities)
            if self._row_terms is None
            else self._row_terms[utilities[self._row_terms] > 0]
        )
        order = np.argsort(-utilities[eligible_terms], kind="stable")
        shortlist = eligible_terms[order[:_SHORTLIST_SIZE]]
        max_edge: float = max(1 - float(scope_mean), 1e-6)
        term_edges = gains / hit_counts.clip(1) / max_edge
        multipliers = self._compute_multipliers(shortlist, term_edges, spec)
        cached_utilities = {term: float(utilities[term]) * value for term, value in multipliers.items()}

        def measure_gain(term: int) -> tuple[float, int]:
            rows = index.get_postings(term)
            rows = rows[uncovered_mask[rows]]
            return float(edges[rows].sum()), len(rows)

        while cached_utilities:
            # Lazy greedy selection: utilities rarely rise as rows are covered, so only the best term is
            # re-evaluated.
            term = max(cached_utilities, key=cached_utilities.__getitem__)
            del cached_utilities[term]
            gain, hit_count = measure_gain(term)
            utility = float(_compute_utility(np.array(gain), np.array(hit_count, dtype=float)))
            utility *= multipliers[term]
            if hit_count < _MIN_NEW_HITS or utility <= 0 or terms.get_text(term) in self._used_patterns:
                continue
            if utility < max(cached_utilities.values(), default=0):
                cached_utilities[term] = utility
                continue
            pattern_terms = [term]
            for inflection in self._find_inflections(term):
                inflection_gain, inflection_hit_count = measure_gain(inflection)
                min_gain = _MIN_INFLECTION_EDGE_RATIO * gain / hit_count * inflection_hit_count
                if not spec.excluded_term_mask[inflection] and inflection_gain > min_gain:
                    pattern_terms.append(inflection)
            rows = np.unique(np.concatenate(list(map(index.get_postings, pattern_terms))))
            # The requested row stays uncovered. Otherwise its first rule would exclude all others.
            uncovered_mask[rows[rows != self._row]] = False
            # Terms contain only letters, digits and joiners, none of which needs escaping.
            yield self._build_suggestion(spec, "|".join(map(terms.get_text, pattern_terms)), rows)

    def _compute_multipliers(self, terms: Ints, term_edges: Floats, spec: _RuleSpec) -> dict[int, float]:
        """Return the positive multipliers of the utilities of `terms`. An anchor must be a keyword."""
        multipliers = np.array([self._compute_discount(term, spec) for term in terms.tolist()])
        if spec.type == ANCHOR:
            # Antonyms have similar embeddings, so these do not tell the classes of a balanced scenario apart.
            topic_vector = (self._search_filter or self._statistics).text_model.topic_vector
            multipliers *= compute_keyword_weights(
                self._index, terms, term_edges, topic_vector * (not self._statistics.is_balanced)
            )
        return dict(zip(terms[multipliers > 0].tolist(), multipliers[multipliers > 0].tolist(), strict=True))

    def _compute_discount(self, term: int, spec: _RuleSpec) -> float:
        """Return the multiplier, from 0 to 1, of the utility of `term`. It is 0 for a term with a digit."""
        index, text = self._index, self._index.terms.get_text(term)
        if len(text) < 2 or any(map(str.isdigit, text)):
            return 0.0
        discount = _PAIR_DISCOUNT if term >= index.terms.word_count else 1
        if text.isascii() and any(
            get_word_categories().get(word) != WordCategory.COMMON for word in text.split()
        ):
            discount *= _NAME_DISCOUNT
        if spec.type != ANCHOR:
            stopword_frequency = max(_STOPWORD_FRACTION * len(index), _STOPWORD_MIN_ROWS)
            discount *= min(1, stopword_frequency / index.document_frequency[term])
        return float(discount)

    def _find_inflections(self, term: int) -> list[int]:
        """Return the terms that differ from `term` by an English suffix."""
        text, terms = self._index.terms.get_text(term), self._index.terms
        stems = [text.removesuffix(suffix) for suffix in _SUFFIXES if text.endswith(suffix)]
        spellings = {stem + suffix for stem in stems if len(stem) >= _MIN_STEM_LENGTH for suffix in _SUFFIXES}
        columns = map(terms.find_column, sorted(spellings - self._used_patterns - {text}))
        return [column for column in columns if column is not None]

    def _build_suggestion(self, spec: _RuleSpec, pattern: str, rows: Ints) -> Suggestion:
        self._used_patterns.update([pattern.lower(), *pattern.split("|")])
        scope_rows, new_rows = rows[spec.scope_mask[rows]], rows[spec.uncovered_mask[rows]]
        # Examples are spaced evenly from most to least probable, so that they do not overstate precision.
        sorted_rows = new_rows[np.argsort(-spec.correct_probabilities[new_rows], kind="stable")]
        ranks = np.linspace(0, len(new_rows), _MAX_EXAMPLES, endpoint=False).astype(int)
        example_rows = sorted_rows[np.unique(ranks)]
        candidates = self._index.candidates
        examples = [candidates.posts[post] for post in dict.fromkeys(candidates.post[example_rows].tolist())]
        return Suggestion(
            Rule(self._scenario, spec.type, spec.polarity, pattern),
            hits=len(rows),
            new_hits=len(new_rows),
            precision=round(float(spec.correct_probabilities[scope_rows].mean()), 3),
            examples=[post.text for post in examples],
            example_ids=[post.id for post in examples],
        )


def _compute_utility(gain: Floats, hit_count: Floats) -> Floats:
    """Return max(gain, 0)^2 / (hit_count + _PRIOR_COUNT): the gain times the smoothed gain per hit."""
    return np.asarray(gain.clip(0) ** 2 / (hit_count + _PRIOR_COUNT))
