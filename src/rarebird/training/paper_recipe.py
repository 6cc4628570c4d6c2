"""Osprey as published: Snorkel on a synthetic set, a bag of BiLSTMs, and a hard gate (sections 5 to 7)."""

from collections.abc import Callable, Sequence

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.inference.release import Ensemble, Scorer
from rarebird.models.end_model import StoredEndModel
from rarebird.models.lstm import BaggedLstm
from rarebird.options import LabelModelKind
from rarebird.schemas.gates import ScenarioSummary
from rarebird.training.scorer_building import build_scorer, score_training_set
from rarebird.training.soft_labels import SoftLabels, fit_labels
from rarebird.training.synthetic_sets import build_synthetic_sets
from rarebird.training.teacher_queries import CachingTeacher
from rarebird.training.training_set import TrainingSet

# With fewer reviewed positives in the Dev set, epoch selection is dominated by noise.
_MIN_DEV_POSITIVE_COUNT = 10


class PaperRecipe:
    """The `TrainingRecipe` for `Recipe.PAPER`."""

    ensemble_size = 3

    def fit_labels(
        self,
        training_set: TrainingSet,
        scenario: str,
        teacher: CachingTeacher | None = None,
        report_progress: Callable[[float], object] = lambda _: None,
    ) -> SoftLabels:
        """Fit Snorkel's label model, unless the options specify another. The paper has no teacher."""
        return fit_labels(training_set, scenario, LabelModelKind.SNORKEL)

    def train_member(
        self, training_set: TrainingSet, scenario: str, labels: SoftLabels, index: int
    ) -> BaggedLstm:
        """Train one BiLSTM. `index` seeds its Train set and its initial weights.

        The Dev set selects the epoch if it has enough reviewed positives.
        """
        from rarebird.models.network import LabeledDocuments, fit_lstm

        def select_documents(rows: Ints, targets: Floats) -> LabeledDocuments:
            return LabeledDocuments(training_set.inputs.take(rows).documents, targets)

        sets = build_synthetic_sets(training_set.sample, training_set.get_votes(scenario), scenario, index)
        train = select_documents(sets.train.rows, labels.probabilities[sets.train.rows])
        dev = select_documents(sets.dev.rows, sets.dev.is_positive.astype(float))
        rng = np.random.default_rng([training_set.sample.options.seed, index])
        return BaggedLstm(
            [fit_lstm(train, dev if dev.labels.sum() >= _MIN_DEV_POSITIVE_COUNT else None, rng)]
        )

    def build_scorer(
        self, training_set: TrainingSet, scenario: str, labels: SoftLabels, members: Sequence[StoredEndModel]
    ) -> tuple[Scorer, ScenarioSummary]:
        """Bag `members`, with the label model as a hard gate."""
        end_model = BaggedLstm(
            [checkpoint for model in members if isinstance(model, BaggedLstm) for checkpoint in model.members]
        )
        ensemble = Ensemble(0.0, 1.0, hard_gate=True)
        return build_scorer(
            score_training_set(training_set, scenario, labels.label_model, end_model, ensemble)
        )
