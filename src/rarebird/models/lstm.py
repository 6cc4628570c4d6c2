"""The paper's end model, bagged BiLSTMs with attention. Deserializing it does not import torch."""

import msgspec
import numpy as np
from scipy.special import log_expit, logsumexp

from rarebird.arrays import Floats, Ints
from rarebird.models.inputs import ModelInputs
from rarebird.models.lstm_data import LstmCheckpoint, TokenSequences


class BaggedLstm(msgspec.Struct, frozen=True, tag="lstm"):
    """An ensemble of independently trained BiLSTMs."""

    members: list[LstmCheckpoint]

    @property
    def uses_embeddings(self) -> bool:
        """Always false: the network learns word embeddings, and needs no encoder."""
        return False

    def compute_logits(self, inputs: ModelInputs, rows: Ints | None = None) -> Floats:
        """Return the logit of the members' mean probability, for `rows` of `inputs` or for all rows."""
        from rarebird.models.network import compute_lstm_logits

        sequences = TokenSequences.from_documents((inputs if rows is None else inputs.take(rows)).documents)
        return average_member_logits(
            np.array([compute_lstm_logits(member, sequences) for member in self.members])
        )


def average_member_logits(logits: Floats) -> Floats:
    """Return `logit(mean(sigmoid(logits), axis=0))`, for `logits` with shape (member_count, row_count)."""
    return np.asarray(logsumexp(log_expit(logits), axis=0) - logsumexp(log_expit(-logits), axis=0))
