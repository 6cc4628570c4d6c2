"""A BiLSTM with attention (Zhou et al. 2016; Osprey, section 7), and its training on soft labels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from rarebird.arrays import Floats, Ints
from rarebird.models.lstm_data import PADDING_INDEX, UNKNOWN_INDEX, LstmCheckpoint, TokenSequences

# Small enough to train in seconds on one core. The epoch count and the dropout rate were tuned on the
# training half of the business benchmark.
_EMBEDDING_SIZE, _HIDDEN_SIZE = 32, 32
_BATCH_SIZE, _EPOCH_COUNT, _MIN_STEP_COUNT = 64, 3, 100
_LEARNING_RATE = 0.01
# Word dropout makes the network learn from context, instead of only memorizing the rules' keywords.
_WORD_DROPOUT_RATE = 0.25
_INFERENCE_TOKENS_PER_BATCH = 8192


class LabeledDocuments(NamedTuple):
    """Documents, with the probability of the positive class for each."""

    documents: Sequence[str]
    labels: Floats


class AttentionBiLstm(nn.Module):
    """The network. Parameters start on the meta device, so construction does not use torch's global RNG."""

    def __init__(self, vocabulary_size: int, embedding_size: int, hidden_size: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.empty(vocabulary_size, embedding_size, device="meta"))
        self.lstm = nn.LSTM(embedding_size, hidden_size, batch_first=True, bidirectional=True, device="meta")
        self.attention = nn.Linear(2 * hidden_size, 1, bias=False, device="meta")
        self.output = nn.Linear(2 * hidden_size, 1, device="meta")

    def forward(self, token_ids: Tensor) -> Tensor:
        """Map `token_ids`, with shape (batch_size, length), to logits with shape (batch_size,)."""
        states, _ = self.lstm(nn.functional.embedding(token_ids, self.embedding))
        is_padding = (token_ids == PADDING_INDEX)[..., None]
        attention_logits = self.attention(states.tanh()).masked_fill(is_padding, -math.inf)
        logits: Tensor = self.output((attention_logits.softmax(dim=1) * states).sum(dim=1).tanh())
        return logits[:, 0]


def compute_lstm_logits(
    checkpoint: LstmCheckpoint, sequences: TokenSequences, dtype: torch.dtype = torch.float64
) -> Floats:
    """Return one logit per sequence, independent of the other sequences.

    Sequences are batched by length, so none is padded. A matrix product's summation order still depends on
    its shape, so the network runs in float64 and the result is rounded to float32. A `dtype` of float32 is
    faster, but loses that independence.
    """
    parameters = {name: torch.tensor(value, dtype=dtype) for name, value in checkpoint.parameters.items()}
    vocabulary_size, embedding_size = parameters["embedding"].shape
    network = AttentionBiLstm(vocabulary_size, embedding_size, parameters["lstm.weight_hh_l0"].shape[1])
    network.load_state_dict(parameters, assign=True)
    batches = []
    for length in np.unique(sequences.lengths).tolist():
        rows = np.flatnonzero(sequences.lengths == length)
        batches += np.array_split(rows, math.ceil(len(rows) * length / _INFERENCE_TOKENS_PER_BATCH))
    logits = np.empty(len(sequences.lengths), dtype=np.float32)
    with torch.inference_mode():
        for rows, token_ids in zip(
            batches, sequences.to_vocabulary_indices(checkpoint.vocabulary).pad_batches(batches), strict=True
        ):
            logits[rows] = network(torch.from_numpy(token_ids)).numpy()
    return logits.astype(np.float64)


def fit_lstm(
    train: LabeledDocuments,
    dev: LabeledDocuments | None,
    rng: np.random.Generator,
    epoch_count: int = _EPOCH_COUNT,
) -> LstmCheckpoint:
    """Train on `train`, on a GPU if one is available.

    Returns the checkpoint of the epoch with the best average precision on `dev`, or else the last one.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    sequences = TokenSequences.from_documents(train.documents)
    word_hashes, counts = np.unique(sequences.token_ids, return_counts=True)
    vocabulary = word_hashes[counts > 1]
    sequences = sequences.to_vocabulary_indices(vocabulary)
    network = _initialize_network(int(sequences.token_ids.max()) + 1, rng).to(device)
    optimizer = torch.optim.Adam(network.parameters(), lr=_LEARNING_RATE, fused=True)
    labels = torch.tensor(train.labels, dtype=torch.float32, device=device)
    batch_count = math.ceil(len(labels) / _BATCH_SIZE)
    passes_per_epoch = math.ceil(_MIN_STEP_COUNT / (epoch_count * batch_count))

    checkpoints = []
    for _ in range(epoch_count):
        batches = [
            rows
            for _ in range(passes_per_epoch)
            for rows in _draw_batches(sequences.lengths, batch_count, rng)
        ]
        for rows, token_ids in zip(batches, sequences.pad_batches(batches), strict=True):
            dropout_mask = (rng.random(token_ids.shape) < _WORD_DROPOUT_RATE) & (token_ids != PADDING_INDEX)
            token_ids[dropout_mask] = UNKNOWN_INDEX
            optimizer.zero_grad()
            logits = network(torch.from_numpy(token_ids).to(device))
            torch.autograd.backward(binary_cross_entropy_with_logits(logits, labels[torch.from_numpy(rows)]))
            optimizer.step()
        state = {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}
        checkpoints.append(LstmCheckpoint(vocabulary, state))
    return _select_best_checkpoint(checkpoints, dev) if dev else checkpoints[-1]


def _initialize_network(vocabulary_size: int, rng: np.random.Generator) -> AttentionBiLstm:
    network = AttentionBiLstm(vocabulary_size, _EMBEDDING_SIZE, _HIDDEN_SIZE)
    bound = 1 / math.sqrt(_HIDDEN_SIZE)
    state = {
        name: torch.tensor(rng.uniform(-bound, bound, tuple(parameter.shape)), dtype=torch.float32)
        for name, parameter in network.state_dict().items()
    }
    network.load_state_dict(state, assign=True)
    return network


def _draw_batches(lengths: Ints, batch_count: int, rng: np.random.Generator) -> list[Ints]:
    """Return shuffled batches of row indices. Rows of similar length share a batch, to reduce padding."""
    batches = np.array_split(np.argsort(lengths + 3 * rng.random(len(lengths))), batch_count)
    return [batches[index] for index in rng.permutation(batch_count).tolist()]


def _select_best_checkpoint(checkpoints: Sequence[LstmCheckpoint], dev: LabeledDocuments) -> LstmCheckpoint:
    """Return the checkpoint with the highest average precision on `dev`. Ties go to the latest."""
    from sklearn.metrics import average_precision_score

    sequences = TokenSequences.from_documents(dev.documents)
    return max(
        reversed(checkpoints),
        key=lambda checkpoint: average_precision_score(
            dev.labels, compute_lstm_logits(checkpoint, sequences)
        ),
    )
