"""The steps that train one scenario. The services run each as a task; `Detector` runs them in sequence."""

from collections.abc import Callable, Sequence
from typing import Protocol

from rarebird.inference.release import Scorer
from rarebird.models.end_model import StoredEndModel
from rarebird.options import Options, Recipe
from rarebird.schemas.gates import ScenarioSummary
from rarebird.training.default_recipe import DefaultRecipe
from rarebird.training.paper_recipe import PaperRecipe
from rarebird.training.soft_labels import SoftLabels
from rarebird.training.teacher_queries import CachingTeacher
from rarebird.training.training_set import TrainingSet


class TrainingRecipe(Protocol):
    """Builds one scenario's scorer from a training set, in three steps."""

    ensemble_size: int
    """The number of bagged end models per scenario. Each is trained independently."""

    def fit_labels(
        self,
        training_set: TrainingSet,
        scenario: str,
        teacher: CachingTeacher | None = None,
        report_progress: Callable[[float], object] = lambda _: None,
    ) -> SoftLabels:
        """Fit the label model, and return it with a soft label for each row.

        `report_progress` receives the fraction of the questions that `teacher` has answered.
        """

    def train_member(
        self, training_set: TrainingSet, scenario: str, labels: SoftLabels, index: int
    ) -> StoredEndModel:
        """Train the end model with this `index`, which is less than `ensemble_size`."""

    def build_scorer(
        self, training_set: TrainingSet, scenario: str, labels: SoftLabels, members: Sequence[StoredEndModel]
    ) -> tuple[Scorer, ScenarioSummary]:
        """Combine the label model and `members`, and fit the cascade's early stages."""


def get_recipe(options: Options) -> TrainingRecipe:
    """Return the implementation of `options.recipe`."""
    return PaperRecipe() if options.recipe == Recipe.PAPER else DefaultRecipe()
