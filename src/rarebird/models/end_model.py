"""The interface of end models, and the union of its implementations."""

from typing import Protocol

from rarebird.arrays import Floats, Ints
from rarebird.models.inputs import ModelInputs
from rarebird.models.linear import LinearModel
from rarebird.models.lstm import BaggedLstm


class EndModel(Protocol):
    """A discriminative model that is trained on the label model's soft labels."""

    @property
    def uses_embeddings(self) -> bool:
        """Whether scoring must run the encoder."""

    def compute_logits(self, inputs: ModelInputs, rows: Ints | None = None) -> Floats:
        """Return the logits of `rows` of `inputs`, or of all rows, with shape (row_count,)."""


StoredEndModel = LinearModel | BaggedLstm
"""Every implementation of `EndModel`. Deserialization selects one by its tag."""
