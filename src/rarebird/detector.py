"""Training and prediction in one process, for notebooks and scripts. Scores equal those of the services."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import msgspec
import numpy as np

from rarebird import archive
from rarebird.arrays import Floats
from rarebird.errors import CorruptArtifact, InvalidInput, NotFound, NotReady
from rarebird.evaluation.report import Evaluation, evaluate_predictions, filter_gold_by_post_ids
from rarebird.inference.cascade import Cascade, ScoredBatch
from rarebird.inference.final_stage import run_final_stage
from rarebird.inference.release import Release, Scorer
from rarebird.inference.results import apply_gates
from rarebird.labeling.corpus import AppliedCorpus, Corpus
from rarebird.models import encoder_loading
from rarebird.models.encoder import (
    EncodeFunction,
    count_static_dimensions,
    get_serving_encoder,
    make_empty_embeddings,
)
from rarebird.models.teachers import LocalTeacher, TeacherFunction
from rarebird.options import (
    AUTO_ENCODER,
    DEFAULT_TEACHER,
    DEFAULT_TEACHER_BUDGET,
    NO_ENCODER,
    NO_TEACHER,
    Options,
)
from rarebird.posts.corpus import Shard
from rarebird.posts.entity import Entity, build_name_resolver
from rarebird.posts.entity_file import read_entities
from rarebird.posts.inputs import FileInput, PostsInput, open_input
from rarebird.posts.mentions import MentionFinder
from rarebird.posts.names import merge_entities
from rarebird.posts.post import Post
from rarebird.review import Review
from rarebird.review_file import read_gold, read_reviews
from rarebird.rules.function_votes import get_scenario_by_class
from rarebird.rules.generator import LFGenerator
from rarebird.rules.labeling_functions import (
    ClassNames,
    LabelingFunction,
    LabelingFunctions,
    warn_about_untrained_classes,
)
from rarebird.rules.rule import Rule
from rarebird.rules.sheet import list_scenarios
from rarebird.schemas.gates import Gate, ScenarioSummary
from rarebird.schemas.projects import resolve_scenario_name
from rarebird.schemas.releases import ReviewItem
from rarebird.schemas.results import Result
from rarebird.selection.reviews import build_review_items
from rarebird.training.detector_inputs import iter_shards, load_values, split_rules
from rarebird.training.encoder_choice import choose_encoder
from rarebird.training.label_export import export_labels_parquet
from rarebird.training.recipes import get_recipe
from rarebird.training.sampling import build_review_labels, draw_sample
from rarebird.training.soft_labels import SoftLabels
from rarebird.training.teacher_queries import CachingTeacher
from rarebird.training.training_set import TrainingSet

if TYPE_CHECKING:
    from rarebird.selection.guide import Guide


class _SavedDetector(msgspec.Struct, frozen=True):
    """The file format of `Detector.save`."""

    rules: list[Rule]
    entities: list[Entity]
    release: Release
    summaries: dict[str, ScenarioSummary]
    gates: dict[str, Gate]
    refused: dict[str, str]
    encoder: str | None
    """The encoder's name, or `None` if it was a function."""
    probe: Floats
    """The probe embedding of the encoder that scoring uses."""
    function_names: list[str] = []
    classes: list[tuple[int, str]] = []
    """The items of the `classes` argument, if it was given."""


class _FitState(NamedTuple):
    """What `fit` trained on. It is not saved."""

    training_set: TrainingSet
    soft_labels: dict[str, SoftLabels]
    reviews: list[Review]


def _disable_prefilter(scorer: Scorer) -> Scorer:
    """Return `scorer` without its keywords, which would drop a post whatever its functions' votes."""
    return msgspec.structs.replace(
        scorer, early_exit=msgspec.structs.replace(scorer.early_exit, keywords=None)
    )


class Detector:
    """Trains a scorer for each scenario of a sheet of `rules`, and detects the scenarios in posts.

    `rules` and `entities` are each a file, a DataFrame or a sequence of values. `encoder` is a Hugging Face
    repository name, a directory, two of those as `"STATIC+TRANSFORMER"`, `"auto"`, `"none"`, or a function
    from texts to unit vectors.

    `rules` may also contain Snorkel `LabelingFunction` objects, which receive each post's DataFrame row. Each
    class that they return is a scenario, named by `classes` or else by its number.

    `teacher` labels up to `teacher_budget` candidates for each scenario that has a Description. It is a
    repository name, a directory, `"none"`, or a function `(texts, descriptions) -> probabilities`. Its
    answers are cached in this detector, so a later `fit` asks only about new candidates.

    After `fit`, `summaries` and `gates` are keyed by scenario, and `refused` maps each scenario that could
    not be trained to the reason.
    """

    def __init__(
        self,
        rules: FileInput | Sequence[Rule | LabelingFunction | FileInput] = (),
        entities: FileInput | Sequence[Entity] = (),
        encoder: str | EncodeFunction = AUTO_ENCODER,
        teacher: str | TeacherFunction = DEFAULT_TEACHER,
        teacher_budget: int = DEFAULT_TEACHER_BUDGET,
        classes: ClassNames | None = None,
    ) -> None:
        self.rules, functions = split_rules(rules)
        self._functions = LabelingFunctions(functions, classes)
        self.entities = merge_entities(load_values(entities, Entity, read_entities))
        self._mention_finder = MentionFinder(self.entities) if self.entities else None
        self._encoder = self._requested_encoder = encoder
        if teacher_budget < 0:
            raise InvalidInput(f"`teacher_budget` is {teacher_budget}. Pass 0 or more.")
        teacher_function = LocalTeacher(teacher) if isinstance(teacher, str) else teacher
        self._teacher = (
            None if teacher == NO_TEACHER else CachingTeacher(teacher_function, "", teacher_budget)
        )
        self._last_fit: _FitState | None = None
        self.summaries: dict[str, ScenarioSummary] = {}
        self.gates: dict[str, Gate] = {}
        self.refused: dict[str, str] = {}

    def guide(self, posts: PostsInput, scenario: str) -> Guide:
        """Index `posts`, and return a `Guide` that selects posts and suggests rules.

        It needs no `fit`. After one, it also shows where the teacher's answers contradict the rules.
        """
        # Imported lazily, because they would increase this module's import time by half.
        from rarebird.selection.encoders import load_guide_encoders
        from rarebird.selection.guide import Guide
        from rarebird.selection.index import CorpusIndex
        from rarebird.selection.search_index import SearchIndex
        from rarebird.selection.teacher_answers import align_teacher_answers

        shards, rules = self._read_shards(posts)
        applied_corpus = self._apply_rules(shards, rules)
        scenario = resolve_scenario_name(scenario, list_scenarios(rules))
        has_rules = scenario in applied_corpus.generator.scenarios
        votes = applied_corpus.compute_votes(scenario) if has_rules else None
        corpus, encoders = applied_corpus.corpus, load_guide_encoders(self._requested_encoder)
        index = CorpusIndex(corpus, SearchIndex.from_shards(corpus.shards, encoders))
        if self._last_fit is None or scenario not in self._last_fit.soft_labels:
            return Guide(index, votes, scenario, rules=self.rules)
        training_set, soft_labels, reviews = self._last_fit
        answers = soft_labels[scenario].teacher_answers
        return Guide(
            index,
            votes,
            scenario,
            review_labels=build_review_labels(corpus.candidates, reviews, [scenario])[scenario],
            teacher_answers=align_teacher_answers(training_set.sample, answers, index, self.rules, scenario),
            rules=self.rules,
        )

    def fit(
        self, posts: PostsInput, reviews: FileInput | Sequence[Review] = (), options: Options | None = None
    ) -> Self:
        """Train every scenario on `posts` and `reviews`, and set its uncertified gate.

        Raises `NotReady` if no scenario can be trained, and `NotFound` if `reviews` or `options` names an
        unknown scenario or entity. Warns about positive anchors that match no training candidate.
        """
        options = options or Options()
        review_list = load_values(reviews, Review, read_reviews)
        shards, rules = self._read_shards(posts, review_list)
        resolved_reviews = self._resolve_review_names(review_list, list_scenarios(rules))
        options.check_scenarios(list_scenarios(rules))
        sample = draw_sample(
            self._apply_rules(shards, rules, resolved_reviews),
            resolved_reviews,
            options,
            partial(encoder_loading.load_search_encoder, self._requested_encoder),
        )
        del shards
        encoder = self._requested_encoder
        encoder = choose_encoder(encoder, sample) if isinstance(encoder, str) else encoder
        static_count = count_static_dimensions(encoder_loading.load_encode_function(encoder))
        embeddings = encoder_loading.embed_sample(encoder, sample.encoder_texts)
        training_set = TrainingSet(sample, embeddings, static_dimension_count=static_count)
        recipe, scorers, summaries, soft_labels = get_recipe(options), {}, {}, dict[str, SoftLabels]()
        for scenario in sample.scenarios:
            labels = recipe.fit_labels(training_set, scenario, self._teacher)
            members = [
                recipe.train_member(training_set, scenario, labels, index)
                for index in range(recipe.ensemble_size)
            ]
            scorers[scenario], summaries[scenario] = recipe.build_scorer(
                training_set, scenario, labels, members
            )
            soft_labels[scenario] = labels
            if self._functions:
                scorers[scenario] = _disable_prefilter(scorers[scenario])
                # Every function has an anchor for every class, although most return only one.
                unseen_scores = summaries[scenario].unseen_anchor_scores
                for name in self._functions.names:
                    unseen_scores.pop(name, None)
        self._encoder = encoder
        self._set_release(Release(sample.rules, sample.has_entities, None, scorers))
        self.summaries, self.refused = summaries, sample.refused
        self.gates = {
            scenario: Gate(
                scenario,
                options.get_target_precision(scenario),
                summary.get_uncertified_threshold(options.get_target_precision(scenario)),
            )
            for scenario, summary in summaries.items()
        }
        for scenario, summary in summaries.items():
            for warning in summary.format_unseen_anchor_warnings(self.gates[scenario].threshold):
                warnings.warn(warning, stacklevel=2)
        self._last_fit = _FitState(training_set, soft_labels, resolved_reviews)
        return self

    def predict(self, posts: PostsInput, scores: bool = False) -> list[Result]:
        """Return the alerts and, if `scores` is true, the other candidates that passed the prefilter.

        Raises `NotReady` before `fit`.
        """
        self._check_fitted()
        return self._predict_shards(iter_shards(posts, self._functions), scores)

    def predict_scores(self, posts: PostsInput) -> Floats:
        """Return scores with shape (post_count, scenario_count), in the order of `posts` and `scenarios`.

        A post's score is that of its best candidate, or 0 if it has none that passed the prefilter.
        """
        self._check_fitted()
        scenarios = self.scenarios
        parts = [np.zeros((0, len(scenarios)))]
        for shard in iter_shards(posts, self._functions):
            scored_batch = self._score_shard(shard)
            parts.append(scores := np.zeros((len(shard), len(scenarios))))
            for scenario, scenario_scores in scored_batch.scenarios.items():
                post_indices = scored_batch.post_indices[
                    scored_batch.scan.candidates.post[scenario_scores.rows]
                ]
                np.maximum.at(scores[:, scenarios.index(scenario)], post_indices, scenario_scores.scores)
        return np.concatenate(parts)

    @property
    def scenarios(self) -> list[str]:
        """The functions' classes in numeric order, then the sheet's other scenarios. It must follow `fit`."""
        self._check_fitted()
        scenario_by_class = get_scenario_by_class(self.release.rules)
        return list(dict.fromkeys([*scenario_by_class.values(), *list_scenarios(self.release.rules)]))

    def evaluate(self, posts: PostsInput, gold: FileInput | Sequence[Review]) -> list[Evaluation]:
        """Return each scenario's metrics on `posts`.

        Labels in `gold` for other posts are ignored. A candidate without a positive label is a negative.
        """
        self._check_fitted()
        shards = list(iter_shards(posts, self._functions))
        gold_reviews = filter_gold_by_post_ids(
            load_values(gold, Review, read_gold), {post.id for shard in shards for post in shard}
        )
        resolve_name = build_name_resolver(self.entities)
        resolved_reviews = [
            replace(review, entity=resolve_name(review.entity or "") or review.entity)
            for review in gold_reviews
        ]
        return evaluate_predictions(self._predict_shards(shards, scores=True), resolved_reviews)

    def export_labels(self) -> bytes:
        """Return the training labels as Parquet. Raises `NotReady` before `fit`, and after `load`."""
        last_fit = self._get_last_fit()
        return export_labels_parquet(last_fit.training_set.sample, last_fit.soft_labels)

    def select_next_reviews(self, scenario: str, n: int = 25) -> list[ReviewItem]:
        """Return up to `n` training candidates whose reviews would teach the most. It must follow `fit`."""
        training_set, _, reviews = self._get_last_fit()
        if (scenario := resolve_scenario_name(scenario, list(self.gates))) not in self.gates:
            raise NotFound(f"No scenario `{scenario}` was trained, only: {', '.join(self.gates)}.")
        scorer = self.release.scorers[scenario]
        scores = scorer.compute_scores(training_set.get_votes(scenario), training_set.inputs)
        scenario_reviews = [review for review in reviews if review.scenario == scenario and not review.draw]
        return build_review_items(training_set, scenario, scores, scenario_reviews, (), n)

    def save(self, path: str | PathLike[str]) -> None:
        """Write everything that `predict` needs, except the encoder and functions, to a data-only file."""
        self._check_fitted()
        encoder_name = self._encoder if isinstance(self._encoder, str) else None
        fitted_state = self.release, self.summaries, self.gates, self.refused
        probe = encoder_loading.compute_probe_embedding(self._encode)
        saved = _SavedDetector(
            self.rules,
            self.entities,
            *fitted_state,
            encoder_name,
            probe,
            self._functions.names,
            list((self._functions.classes or {}).items()),
        )
        Path(path).write_bytes(archive.dumps(saved))

    @classmethod
    def load(
        cls,
        file: FileInput,
        encoder: str | EncodeFunction | None = None,
        functions: Sequence[LabelingFunction] = (),
    ) -> Self:
        """Read a file that `save` wrote. Pass `encoder` if it was a function, or its directory has moved.

        `functions` are the labeling functions that it was trained with, since the file has only their names.
        Raises `InvalidInput` if `file` is not a saved detector, if the encoder's embeddings have changed, or
        if `functions` has other names.
        """
        with open_input(file) as (handle, _):
            try:
                saved = archive.loads(handle.read(), _SavedDetector)
            except (CorruptArtifact, KeyError, msgspec.ValidationError) as error:
                raise InvalidInput(
                    "`file` is not a detector that this version can load. Pass a file from `Detector.save`."
                ) from error
        detector = cls(
            functions,
            saved.entities,
            encoder or saved.encoder or NO_ENCODER,
            classes=dict(saved.classes) if functions and saved.classes else None,
        )
        detector._functions.check_names(saved.function_names)
        # Not validated again, because an earlier version accepted patterns that look like queries.
        detector.rules = saved.rules
        detector.summaries, detector.gates, detector.refused = saved.summaries, saved.gates, saved.refused
        detector._set_release(saved.release)
        if not encoder_loading.is_same_encoder(detector._encode, saved.probe):
            raise InvalidInput("The detector was trained with another encoder. Pass that one as `encoder`.")
        return detector

    def _resolve_review_names(self, reviews: Sequence[Review], scenarios: Sequence[str]) -> list[Review]:
        """Return `reviews` with canonical scenario and entity names.

        An unknown name raises `NotFound`, because training would otherwise ignore the review silently.
        """
        resolve_name = build_name_resolver(self.entities)
        resolved_reviews = []
        for review in reviews:
            scenario = resolve_scenario_name(review.scenario, scenarios)
            entity = review.entity and resolve_name(review.entity)
            if scenario not in scenarios:
                raise NotFound(
                    f"A review has scenario `{scenario}`, but the sheet has only: {', '.join(scenarios)}."
                )
            if review.entity and not entity:
                raise NotFound(f"A review has entity `{review.entity}`, which is not in `entities`.")
            resolved_reviews.append(replace(review, scenario=scenario, entity=entity))
        return resolved_reviews

    def _read_shards(
        self, posts: PostsInput, reviews: Sequence[Review] = ()
    ) -> tuple[list[Shard], list[Rule]]:
        """Return the training shards, and `self.rules` with the rules of the functions' classes."""
        shards = [Shard.from_posts(shard) for shard in iter_shards(posts, self._functions, reviews)]
        all_posts = (post for shard in shards for post in shard.posts)
        return shards, [*self.rules, *self._functions.build_rules(all_posts, list_scenarios(self.rules))]

    def _apply_rules(
        self, shards: Sequence[Shard], rules: Sequence[Rule], reviews: Sequence[Review] = ()
    ) -> AppliedCorpus:
        corpus = Corpus(shards, self._mention_finder, {review.id for review in reviews})
        return corpus.apply_rules(LFGenerator(rules, corpus.has_entities))

    def _score_shard(self, posts: Sequence[Post]) -> ScoredBatch:
        if self._functions:
            warn_about_untrained_classes(posts, self.release.rules, list(self.gates))
        final_stage = partial(run_final_stage, self.release, self._encode)
        return self._cascade.score_posts(posts, self._mention_finder, final_stage)

    def _predict_shards(self, shards: Iterable[Sequence[Post]], scores: bool) -> list[Result]:
        min_thresholds = dict.fromkeys(self.gates, 0.0) if scores else None
        return [
            gated.result
            for shard in shards
            for gated in apply_gates(self._score_shard(shard), self.gates, 0, min_thresholds)
        ]

    def _set_release(self, release: Release) -> None:
        needs_encoder = any(scorer.end_model.uses_embeddings for scorer in release.scorers.values())
        self._encode = (
            encoder_loading.load_encode_function(self._encoder) if needs_encoder else make_empty_embeddings
        )
        if not any(scorer.band_model for scorer in release.scorers.values()):
            self._encode = get_serving_encoder(self._encode)
        self.release, self._cascade = release, Cascade(release)

    def _get_last_fit(self) -> _FitState:
        self._check_fitted()
        if self._last_fit is None:
            raise NotReady("A saved detector holds no training posts. Call `fit` first.")
        return self._last_fit

    def _check_fitted(self) -> None:
        if not self.gates:
            raise NotReady("The detector is not trained. Call `fit(posts)` first.")
