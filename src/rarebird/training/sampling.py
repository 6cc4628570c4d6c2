"""Draws the rebalanced, weighted sample of a corpus that all training uses (Osprey, section 5)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, chain

import numpy as np

from rarebird.arrays import Bools, Floats, Ints
from rarebird.errors import NotReady
from rarebird.labeling.corpus import AppliedCorpus, Corpus
from rarebird.models.encoder import EncodeFunction, make_empty_embeddings
from rarebird.options import Options, Recipe
from rarebird.posts.candidates import Candidates
from rarebird.posts.normalise import normalise
from rarebird.regression import limit_blas_threads
from rarebird.review import Label, Review
from rarebird.rules.generator import LFGenerator, ScanResult
from rarebird.rules.lf import LFRole
from rarebird.rules.rule import DESCRIPTION, ENTITY_PLACEHOLDER, Rule
from rarebird.training.hyperparameters import PARAMETERS
from rarebird.training.naive_bayes import compute_log_likelihood_ratios

_EMBEDDING_BATCH_SIZE = 20_000


@dataclass(frozen=True)
class TrainingSample:
    """The sampled candidates, with everything else that training needs except embeddings."""

    rules: list[Rule]
    has_entities: bool
    options: Options
    candidates: Candidates
    weights: Floats
    """By row, the inverse inclusion probability: the number of corpus candidates that the row represents."""
    corpus_posts: int
    """The non-holdout post count that `weights` represents, with duplicates and posts without entities."""
    reviews: dict[str, Ints]
    """By scenario and row: 1 for yes, -1 for no, 0 if not reviewed."""
    scenarios: list[str]
    refused: dict[str, str]
    """The reason for each scenario that cannot be trained."""

    @cached_property
    def descriptions(self) -> dict[str, list[Rule]]:
        """The result of `get_descriptions`."""
        return get_descriptions(self.rules, self.options)

    @cached_property
    def description_texts(self) -> dict[str, str]:
        """By described scenario, the text that its posts should resemble."""
        return {scenario: _join_descriptions(rules) for scenario, rules in self.descriptions.items()}

    @cached_property
    def encoder_texts(self) -> list[str]:
        """What training needs embeddings of: the passages, and then `description_texts`."""
        return [*self.candidates.passages.texts, *self.description_texts.values()]

    def apply_sheet(self) -> ScanResult:
        """Match `rules` against `candidates`."""
        return LFGenerator(self.rules, self.has_entities).apply(self.candidates)


def build_review_labels(
    candidates: Candidates, reviews: Sequence[Review], scenarios: Sequence[str]
) -> dict[str, Ints]:
    """Return, by scenario and row, 1 for yes, -1 for no, or 0 if not reviewed. Audit reviews are excluded.

    A review without an entity applies to every row of its post that has no entity-specific review.
    """
    signs = {Label.YES: 1, Label.NO: -1}
    label_by_key = {
        (review.scenario, review.id, review.entity): signs[review.label]
        for review in reviews
        if review.label in signs and not review.draw
    }
    reviewed_ids = {review.id for review in reviews}
    labels: dict[str, Ints] = {scenario: np.zeros(len(candidates), dtype=np.int8) for scenario in scenarios}
    for row, post_index in enumerate(candidates.post.tolist() if label_by_key else ()):
        if (post_id := candidates.posts[post_index].id) in reviewed_ids:
            for scenario, row_labels in labels.items():
                post_label = label_by_key.get((scenario, post_id, None), 0)
                row_labels[row] = label_by_key.get((scenario, post_id, candidates.entities[row]), post_label)
    return labels


def build_corpus_review_labels(
    corpus: Corpus, reviews: Sequence[Review], scenarios: Sequence[str]
) -> dict[str, Ints]:
    """Return `build_review_labels` of `corpus.candidates`, reading only the reviewed posts."""
    rows = np.sort(corpus.find_post_rows({review.id for review in reviews}))
    labels: dict[str, Ints] = {scenario: np.zeros(len(corpus), dtype=np.int8) for scenario in scenarios}
    for scenario, row_labels in build_review_labels(corpus.candidates.take(rows), reviews, scenarios).items():
        labels[scenario][rows] = row_labels
    return labels


def get_descriptions(rules: Sequence[Rule], options: Options) -> dict[str, list[Rule]]:
    """Return the descriptions of each scenario that has a positive one. The paper's recipe uses none."""
    descriptions = [rule for rule in rules if rule.type == DESCRIPTION and options.recipe != Recipe.PAPER]
    descriptions.sort(key=lambda rule: rule.id)
    scenarios = sorted({rule.scenario for rule in descriptions if rule.polarity > 0})
    return {scenario: [rule for rule in descriptions if rule.applies_to(scenario)] for scenario in scenarios}


def _join_descriptions(descriptions: Sequence[Rule]) -> str:
    sentences = [rule.pattern for rule in descriptions if rule.polarity > 0]
    return normalise(" ".join(sentences).replace(ENTITY_PLACEHOLDER, "").strip())


def draw_sample(
    applied_corpus: AppliedCorpus,
    reviews: Sequence[Review],
    options: Options,
    load_search_encoder: Callable[[], EncodeFunction] = lambda: make_empty_embeddings,
) -> TrainingSample:
    """Draw a stratified sample of anchored, described, hard negative, general and reviewed rows.

    Inclusion depends on a hash of the post's dedup key, so an edited sheet yields nearly the same sample.
    `load_search_encoder` is called only if the sheet has a description.
    Raises `NotReady` if the corpus has no candidates, or if no scenario can be trained.
    """
    corpus, generator = applied_corpus.corpus, applied_corpus.generator
    if not (row_count := len(corpus)):
        reason = (
            "mentions a tracked entity"
            if corpus.has_entities and corpus.post_count
            else "is there to learn from"
        )
        raise NotReady(f"No post {reason}. Import more posts with `rarebird posts import FILE`.")
    review_labels = build_corpus_review_labels(corpus, reviews, generator.scenarios)
    descriptions = get_descriptions(generator.rules, options)
    anchor_masks, example_masks, rejection_reasons = {}, {}, {}
    for scenario, (has_positive_anchor, has_negative_anchor) in _compute_anchor_masks(applied_corpus).items():
        lfs, labels = generator.compile_scenario(scenario).lfs, review_labels[scenario]
        if has_positive_anchor.any() or scenario in descriptions:
            anchor_masks[scenario] = has_positive_anchor | has_negative_anchor
            example_masks[scenario] = np.where(labels != 0, labels > 0, has_positive_anchor)
        elif not any(lf.role == LFRole.ANCHOR and lf.polarity > 0 for lf in lfs):
            alternative = "" if options.recipe == Recipe.PAPER else ", or a Description,"
            rejection_reasons[scenario] = (
                f"`{scenario}` has no Anchor with polarity 1. Add one{alternative} to the sheet."
            )
        else:
            rejection_reasons[scenario] = (
                f"No Anchor of `{scenario}` matches a post, leaving out the tenth that is held out "
                "for audits. Broaden one, or import more posts."
            )
    if not (scenarios := list(anchor_masks)):
        raise NotReady(
            " ".join(rejection_reasons.values()) or "The sheet names no scenario. Add an Anchor for one."
        )

    is_reviewed = np.any([review_labels[scenario] != 0 for scenario in scenarios], axis=0)
    max_anchored_count = max(int(is_anchored.sum()) for is_anchored in anchor_masks.values())
    general_count = np.clip(
        PARAMETERS.general_rows_per_anchored_row * max_anchored_count, *PARAMETERS.general_count_bounds
    )
    probabilities = np.where(is_reviewed, 1, general_count / row_count)
    if general_count < row_count:
        sentences = {scenario: _join_descriptions(rules) for scenario, rules in descriptions.items()}
        similarities = _compute_similarities(corpus, sentences, load_search_encoder) if sentences else {}
        for scenario, similarity in similarities.items():
            ranks = _compute_ranks(similarity, corpus.dedup_keys)
            probabilities = np.maximum(probabilities, (PARAMETERS.described_row_count / ranks) ** 2)
            example_masks[scenario] |= (ranks <= PARAMETERS.feedback_row_count) & (
                review_labels[scenario] == 0
            )
        log_ratios = compute_log_likelihood_ratios(
            corpus.iter_row_texts, np.transpose(list(example_masks.values()))
        )
        for (scenario, is_anchored), similarity in zip(anchor_masks.items(), log_ratios.T, strict=True):
            ranks = _compute_ranks(np.where(is_anchored, -np.inf, similarity), corpus.dedup_keys)
            anchored_count = max(int(is_anchored.sum()), 1)
            unanchored = np.clip(0.75 * anchored_count, *PARAMETERS.hard_negative_count_bounds) / ranks
            if scenario in descriptions:
                unanchored = np.maximum(unanchored, (PARAMETERS.described_row_count / ranks) ** 2)
            probabilities = np.maximum(
                probabilities,
                np.where(is_anchored, PARAMETERS.max_anchored_count / anchored_count, unanchored),
            )

    probabilities = probabilities.clip(max=1)
    rows = np.flatnonzero(hash_to_unit_interval(corpus.dedup_keys, options.seed) < probabilities)
    train_post_count = int(np.count_nonzero(np.diff(corpus.candidates.post))) + 1
    return TrainingSample(
        generator.rules,
        corpus.has_entities,
        options,
        corpus.candidates.take(rows),
        1 / probabilities[rows],
        round(corpus.post_count * train_post_count / (train_post_count + len(corpus.holdout_posts))),
        {scenario: review_labels[scenario][rows] for scenario in scenarios},
        scenarios,
        rejection_reasons,
    )


def _compute_anchor_masks(applied_corpus: AppliedCorpus) -> dict[str, Bools]:
    """Return, by scenario, whether a positive and whether a negative anchor votes: shape (2, row_count)."""
    scenarios = applied_corpus.generator.scenarios
    shard_masks = [
        [[votes.get_fired_mask(LFRole.ANCHOR, polarity) for polarity in (1, -1)] for votes in shard_votes]
        for shard_votes in applied_corpus.iter_votes(scenarios)
    ]
    return dict(zip(scenarios, np.concatenate(shard_masks, axis=-1), strict=True))


def _compute_ranks(scores: Floats, tie_breakers: Ints) -> Floats:
    """Return each item's rank, where 1 is the highest score."""
    ranks = np.empty(len(scores))
    ranks[np.lexsort((tie_breakers, -scores))] = np.arange(1, len(scores) + 1)
    return ranks


@limit_blas_threads()
def _compute_similarities(
    corpus: Corpus, sentences: dict[str, str], load_encoder: Callable[[], EncodeFunction]
) -> dict[str, Floats]:
    """Return, by scenario, each row's similarity to its sentence: in embeddings, or else in stems."""
    encode = load_encoder()
    if (queries := encode(list(sentences.values())).astype(np.float32)).shape[1]:
        batches = batched(corpus.iter_row_texts(), _EMBEDDING_BATCH_SIZE, strict=False)
        similarities = np.concatenate([encode(batch).astype(np.float32) @ queries.T for batch in batches])
    else:
        # The weight makes a sentence's stems outweigh the smoothing.
        example_weights = 100 * np.eye(len(sentences) + len(corpus), len(sentences))
        similarities = compute_log_likelihood_ratios(
            lambda: chain(sentences.values(), corpus.iter_row_texts()), example_weights
        )
    return dict(zip(sentences, similarities[-len(corpus) :].T, strict=True))


def hash_to_unit_interval(keys: Ints, seed: int) -> Floats:
    """Map each key to a number in [0, 1) that depends only on the key and `seed` (multiplicative hashing)."""
    return ((keys.astype(np.uint64) * np.uint64((0x9E3779B97F4A7C15 * (2 * seed + 1)) % 2**64)) >> 11) / 2**53
