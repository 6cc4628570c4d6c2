"""Guided rule writing: selecting the posts to write the next rule for, and suggesting rules."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import numpy as np

from rarebird.arrays import Bools, Floats, Ints
from rarebird.errors import InvalidInput, NotFound, TooLarge
from rarebird.posts.normalise import normalise
from rarebird.posts.post import MAX_TEXT_CHARACTERS
from rarebird.rules.patterns import parse_pattern
from rarebird.rules.rule import DESCRIPTION, ENTITY_PLACEHOLDER, Rule
from rarebird.rules.schemas import Suggestion
from rarebird.rules.votes import Votes
from rarebird.schemas.selection import Query, Strategy
from rarebird.selection import strategies
from rarebird.selection.candidate_statistics import POSITIVE, CandidateStatistics
from rarebird.selection.diversity import select_by_mmr
from rarebird.selection.index import CorpusIndex
from rarebird.selection.paper import PAPER_STRATEGIES
from rarebird.selection.search_filter import SearchFilter
from rarebird.selection.strategies import Ranking
from rarebird.selection.suggestions import RuleSuggester

MAX_QUERIES = 1000
MAX_SUGGESTIONS = 100


class Guide:
    """Selects posts and suggests rules for one scenario. Create a new instance after each sheet edit.

    `votes` (None before the first rule), `review_labels` (1, -1 or 0), `end_scores` (a release's scores,
    possibly from an older sheet) and `teacher_answers` (probabilities, or NaN) have one element per row of
    `index`. Of `rules`, which may be the whole sheet, the scenario's positive descriptions are used.
    """

    def __init__(
        self,
        index: CorpusIndex,
        votes: Votes | None,
        scenario: str,
        *,
        review_labels: Ints | None = None,
        end_scores: Floats | None = None,
        teacher_answers: Floats | None = None,
        rules: Sequence[Rule] = (),
    ) -> None:
        self._index, self._scenario = index, scenario
        descriptions = [
            normalise(rule.pattern.replace(ENTITY_PLACEHOLDER, ""))
            for rule in rules
            if rule.type == DESCRIPTION and rule.polarity > 0 and rule.applies_to(scenario)
        ]
        self._statistics = CandidateStatistics(
            index, votes, review_labels, end_scores, teacher_answers, descriptions
        )

    def next(
        self,
        strategy: Strategy = Strategy.DEFAULT,
        n: int = 1,
        seen: Collection[str] = (),
        rng: np.random.Generator | None = None,
        *,
        search: str = "",
        examples: Sequence[str] = (),
        related: int = 1,
    ) -> list[Query]:
        """Return up to `n` groups of up to `related` posts, with no post repeated and no id from `seen`.

        `search` restricts the result to posts that match a pattern, and `examples` to posts similar to those
        texts. `rng` breaks ties. Raises `InvalidInput` for an invalid pattern or a count below 1, and
        `TooLarge` if `n * related` exceeds `MAX_QUERIES` or the examples are too long.
        """
        if n < 1 or related < 1:
            raise InvalidInput(f"`n` and `related` must each be at least 1, not {n} and {related}.")
        if n * related > MAX_QUERIES:
            raise TooLarge(
                f"`n` times `related` is {n * related:,}. Request at most {MAX_QUERIES:,} posts at a time."
            )
        index, statistics = self._index, self._statistics
        search_filter = self._build_search_filter(search, examples)
        seen_rows, rng = index.find_post_rows(seen), rng or np.random.default_rng(0)
        allowed_mask = ~index.make_row_mask(seen_rows) & (search_filter.row_mask if search_filter else True)
        if search_filter and strategy == Strategy.DEFAULT:
            rankings = [search_filter.build_ranking()]
        else:
            rankings = strategies.build_rankings(strategy, statistics)
        # The paper's strategies need no model, so none is fitted for them.
        has_scores = strategy not in PAPER_STRATEGIES and statistics.seed_weights.any()

        queries = []
        leaders = self._select_leaders(rankings, allowed_mask, seen_rows, n, related, rng)
        for group_index, (leader, ranking) in enumerate(leaders):
            for row in self._select_group(leader, related, allowed_mask):
                candidate = index.candidates.take(np.array([row]))
                if strategy not in PAPER_STRATEGIES and statistics.teacher_conflict_mask[row]:
                    reason = self._format_teacher_conflict(row)
                elif row == leader:
                    reason = ranking.format_reason(row)
                else:
                    reason = "It reads like the first post of its group."
                score = round(float(statistics.probabilities[row]), 4) if has_scores else None
                (post,), (entity,), spans = candidate.posts, candidate.entities, candidate.get_entity_spans(0)
                queries.append(Query(post.id, post.text, entity, reason, score, group_index, spans))
        return queries

    def list_teacher_conflicts(self, n: int) -> list[Query]:
        """Return up to `n` unreviewed posts on which the teacher contradicts the rules."""
        return self.next(Strategy.TEACHER, n) if self._statistics.teacher_conflict_mask.any() else []

    def suggest(
        self, n: int, *, post: str | None = None, search: str = "", examples: Sequence[str] = ()
    ) -> list[Suggestion]:
        """Return up to `n` rules that are not in the sheet. `search` and `examples` are as in `next`.

        If `post` is a post id, every rule matches that post; an id with no row in the index raises
        `NotFound`.
        """
        if not 1 <= n <= MAX_SUGGESTIONS:
            raise InvalidInput(f"`n` is {n}. Request 1 to {MAX_SUGGESTIONS} suggestions.")
        row, index = None, self._index
        if post is not None:
            if not len(rows := index.find_post_rows([post])):
                raise NotFound(
                    f"The post `{post[:60]}` is not a training candidate. Use an id from `rarebird next`."
                )
            # Of the post's entities, prefer one about which the teacher contradicts the rules.
            row = int(rows[self._statistics.teacher_conflict_mask[rows].argmax()])
            if not (search or examples or self._statistics.seed_weights.any()):
                examples = [index.candidates.take(np.array([row])).get_text(0)]
        search_filter = self._build_search_filter(search, examples)
        return RuleSuggester(self._statistics, self._scenario, search_filter, row).suggest_rules(n)

    def _format_teacher_conflict(self, row: int) -> str:
        """Explain the conflict on `row`, and name the best rule that votes for the teacher's answer."""
        reason = strategies.format_teacher_conflict(self._statistics, row)
        for suggestion in RuleSuggester(self._statistics, self._scenario, None, row).suggest_rules(1):
            reason += f" Suggested {suggestion.rule.type.lower()}: “{suggestion.rule.pattern}”."
        return reason

    def _build_search_filter(self, search: str, examples: Sequence[str]) -> SearchFilter | None:
        if sum(map(len, examples)) > MAX_TEXT_CHARACTERS:
            raise TooLarge(f"The examples are over {MAX_TEXT_CHARACTERS:,} characters. Give fewer of them.")
        try:
            pattern = parse_pattern(search) if search.strip() else ""
        except InvalidInput as error:
            raise type(error)(f"The search cannot be used: {error}.") from None
        texts = [text for text in map(normalise, examples) if text.strip()]
        return SearchFilter(self._statistics, pattern, texts) if pattern or texts else None

    def _select_leaders(
        self,
        rankings: list[Ranking],
        allowed_mask: Bools,
        seen_rows: Ints,
        group_count: int,
        group_size: int,
        rng: np.random.Generator,
    ) -> Iterator[tuple[int, Ranking]]:
        """Yield the first row of each group and its ranking, taking from `rankings` round-robin.

        The rotation continues across calls, by the number of posts seen. An exhausted ranking is skipped.
        """
        # Selecting a post excludes all its rows.
        max_count = group_count * group_size * self._index.max_rows_per_post
        row_iterators = {
            id(ranking): select_by_mmr(self._index, ranking, allowed_mask, seen_rows, max_count, rng)
            for ranking in rankings
        }
        first_step = len(np.unique(self._index.candidates.post[seen_rows])) // group_size
        for step in range(first_step, first_step + group_count):
            for ranking in chain(rankings[step % len(rankings) :], rankings):
                if (row := next(row_iterators[id(ranking)], None)) is not None:
                    yield row, ranking
                    break

    def _select_group(self, leader: int, group_size: int, allowed_mask: Bools) -> list[int]:
        """Return `leader` and its nearest neighbors of equal coverage; clear them in `allowed_mask`."""
        index, group = self._index, [leader]
        allowed_mask[index.get_sibling_rows(leader)] = False
        if group_size > 1:
            anchored_mask = self._statistics.is_anchored[POSITIVE]
            rows, cosines = index.find_neighbors(
                leader, allowed_mask & (anchored_mask == anchored_mask[leader])
            )
            for row in rows[np.argsort(-cosines, kind="stable")].tolist():
                if len(group) < group_size and allowed_mask[row]:
                    group.append(row)
                    allowed_mask[index.get_sibling_rows(row)] = False
        return group
