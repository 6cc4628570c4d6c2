"""The scoring cascade, which runs its cheapest stage first. Scores are independent of the batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from rarebird.arrays import Floats, Ints
from rarebird.inference.final_stage import FinalStageInput, FinalStageOutput
from rarebird.inference.prefilter import KeywordPrefilter
from rarebird.inference.release import MIN_FINAL_STAGE_SCORE, Release
from rarebird.models.features import build_documents, count_terms
from rarebird.posts.candidates import Candidates, FindMentions
from rarebird.posts.normalise import normalise
from rarebird.posts.post import Post
from rarebird.rules.generator import LFGenerator, ScanResult
from rarebird.rules.votes import Votes

FinalStageFunction = Callable[[FinalStageInput], FinalStageOutput]


@dataclass(frozen=True)
class ScenarioScores:
    """Parallel arrays with one item for each row that passed this scenario's prefilter."""

    rows: Ints
    votes: Votes
    label_logits: Floats
    end_logits: Floats
    """The ensemble's logit for a label logit of 0, or NaN if the row did not reach the final stage."""
    scores: Floats


@dataclass(frozen=True)
class ScoredBatch:
    """The scores of `scan.candidates`, which are the candidates that passed the prefilter."""

    scan: ScanResult
    post_indices: Ints
    """The index in the input batch of each of `scan.candidates.posts`."""
    scenarios: dict[str, ScenarioScores]


@dataclass(frozen=True)
class PendingScores:
    """A batch after the early stages. `final_stage_input` is `None` if no candidate passed them."""

    scored: ScoredBatch
    final_stage_input: FinalStageInput | None = None
    selections: dict[str, tuple[Ints, Floats, Floats]] = field(default_factory=dict)
    """By scenario: the indices of its pending scores, and their lower and upper bounds."""


class Cascade:
    """Scores posts for all scenarios of a release: prefilter, then proxy model, then final stage."""

    def __init__(self, release: Release) -> None:
        self.release = release
        self._generator = LFGenerator(release.rules, release.has_entities)
        self._prefilter = KeywordPrefilter(
            release.rules,
            {scenario: scorer.early_exit.keywords for scenario, scorer in release.scorers.items()},
        )
        # A release's models share one vocabulary, so one matrix product serves every scenario.
        proxy_models = {
            scenario: scorer.early_exit.proxy_model
            for scenario, scorer in release.scorers.items()
            if scorer.early_exit.proxy_model
        }
        self._proxy_scenarios = list(proxy_models)
        self._vocabulary = next((model.vocabulary for model in proxy_models.values()), None)
        self._term_weights = np.array([model.term_weights for model in proxy_models.values()]).T.copy()
        self._empty_batch = ScoredBatch(
            self._generator.apply(Candidates.from_posts([])), np.empty(0, dtype=np.int64), {}
        )

    def score_posts(
        self, posts: Sequence[Post], find_mentions: FindMentions | None, final_stage: FinalStageFunction
    ) -> ScoredBatch:
        """Run all stages. `final_stage` runs the last one, in this process or in the endmodel service."""
        pending = self.run_early_stages(posts, find_mentions)
        return self.complete_scores(
            pending, pending.final_stage_input and final_stage(pending.final_stage_input)
        )

    def run_early_stages(self, posts: Sequence[Post], find_mentions: FindMentions | None) -> PendingScores:
        """Run the prefilter, mention detection, the rules, the label model and the proxy model."""
        texts = [normalise(post.text) for post in posts]
        post_indices, scenario_mask = self._prefilter(posts, texts)
        if not len(post_indices):
            return PendingScores(self._empty_batch)
        passed_indices = post_indices.tolist()
        candidates = Candidates.from_posts(
            [posts[i] for i in passed_indices], find_mentions, [texts[i] for i in passed_indices]
        )
        post_indices, scenario_mask = post_indices[np.unique(candidates.post)], scenario_mask[candidates.post]
        if len(post_indices) < len(passed_indices):
            # `take` drops the posts that have no candidate.
            candidates = candidates.take(np.arange(len(candidates)))
        if not len(candidates):
            return PendingScores(self._empty_batch)
        scan = self._generator.apply(candidates)
        documents = build_documents(candidates)
        term_logits = self._compute_term_logits(documents)

        scenarios, selections = {}, dict[str, tuple[Ints, Floats, Floats]]()
        for (scenario, scorer), row_mask in zip(self.release.scorers.items(), scenario_mask.T, strict=True):
            if not len(rows := np.flatnonzero(row_mask)):
                continue
            votes, proxy_model = scan.compute_votes(scenario, rows), scorer.early_exit.proxy_model
            proxy_logits = label_logits = scorer.label_model.compute_logits(votes)
            if proxy_model:
                dense_logits = proxy_model.compute_dense_logits(label_logits[:, None])
                proxy_logits = term_logits[scenario][rows] + dense_logits
            early_exit_scores = MIN_FINAL_STAGE_SCORE * expit(proxy_logits.clip(-30, 30))
            scenarios[scenario] = ScenarioScores(
                rows, votes, label_logits, np.full(len(rows), np.nan), early_exit_scores
            )
            lower, upper = scorer.compute_score_bounds(votes, label_logits)
            passes = (proxy_logits >= scorer.early_exit.proxy_threshold) | (proxy_model is None) | (lower > 0)
            if len(indices := np.flatnonzero(passes)):
                selections[scenario] = indices, lower[indices], upper[indices]
        scored = ScoredBatch(scan, post_indices, scenarios)
        if not selections:
            return PendingScores(scored)

        rows_by_scenario = {
            scenario: scenarios[scenario].rows[indices] for scenario, (indices, _, _) in selections.items()
        }
        pending_rows = np.unique(np.concatenate(list(rows_by_scenario.values()))).tolist()
        rows_to_embed = {
            row
            for scenario, rows in rows_by_scenario.items()
            if self.release.scorers[scenario].end_model.uses_embeddings
            for row in rows.tolist()
        }
        final_stage_input = FinalStageInput(
            [candidates.get_passage(row) if row in rows_to_embed else "" for row in pending_rows],
            [documents[row] for row in pending_rows],
            {scenario: np.searchsorted(pending_rows, rows) for scenario, rows in rows_by_scenario.items()},
            {
                scenario: scenarios[scenario].label_logits[indices]
                for scenario, (indices, _, _) in selections.items()
            },
        )
        return PendingScores(scored, final_stage_input, selections)

    def complete_scores(self, pending: PendingScores, output: FinalStageOutput | None) -> ScoredBatch:
        """Combine the final stage's `output` for `pending.final_stage_input` with the label model.

        The score arrays of `pending` are updated in place.
        """
        if output is None:
            return pending.scored
        for scenario, (indices, lower, upper) in pending.selections.items():
            scenario_scores, logits = pending.scored.scenarios[scenario], output[scenario]
            ensemble = self.release.scorers[scenario].ensemble
            scenario_scores.end_logits[indices] = ensemble.combine_logits(np.zeros(len(indices)), logits)
            scores = ensemble.compute_scores(scenario_scores.label_logits[indices], logits)
            scenario_scores.scores[indices] = scores.clip(lower, upper)
        return pending.scored

    def _compute_term_logits(self, documents: Sequence[str]) -> dict[str, Floats]:
        """Return, by scenario, the TF-IDF part of the proxy model's logit for each document."""
        if self._vocabulary is None:
            return {}
        logits = self._vocabulary.compute_tfidf(count_terms(documents)) @ self._term_weights
        return dict(zip(self._proxy_scenarios, logits.T, strict=True))
