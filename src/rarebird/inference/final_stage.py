"""The final stage of the cascade: the encoder, once per passage, and each scenario's end model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.inference.release import Release
from rarebird.models.encoder import EncodeFunction, get_serving_encoder
from rarebird.models.inputs import ModelInputs


class FinalStageInput(NamedTuple):
    """The candidates that passed the early stages."""

    texts: Sequence[str]
    """The encoder's input for each candidate. It is empty where no embedding is needed."""
    documents: Sequence[str]
    """The end models' input for each candidate, from `build_documents`."""
    rows: Mapping[str, Ints]
    """By scenario, the indices of the candidates to score."""
    label_logits: Mapping[str, Floats]
    """By scenario, the label model's logit for each item of `rows[scenario]`."""


FinalStageOutput = Mapping[str, Floats]
"""By scenario, the end model's logit for each item of `FinalStageInput.rows[scenario]`."""


def run_final_stage(release: Release, encode: EncodeFunction, batch: FinalStageInput) -> FinalStageOutput:
    """Embed `batch.texts`, run each scenario's end model on its rows, and rescore those in a band."""
    scorers, inputs = release.scorers, ModelInputs(batch.documents, get_serving_encoder(encode)(batch.texts))
    logits = {name: scorers[name].end_model.compute_logits(inputs, rows) for name, rows in batch.rows.items()}
    bands = [
        (name, model, scorers[name].ensemble.is_in_band(batch.label_logits[name], logits[name]))
        for name in batch.rows
        if (model := scorers[name].band_model)
    ]
    if band_rows := sorted({row for name, _, mask in bands for row in batch.rows[name][mask].tolist()}):
        inputs = ModelInputs(
            [batch.documents[row] for row in band_rows], encode([batch.texts[row] for row in band_rows])
        )
        for name, model, mask in bands:
            logits[name][mask] = model.compute_logits(
                inputs, np.searchsorted(band_rows, batch.rows[name][mask])
            )
    return logits
