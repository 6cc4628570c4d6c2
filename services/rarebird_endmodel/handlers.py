"""The endmodel's RPC handlers."""

import numpy as np

from rarebird.inference.final_stage import FinalStageInput, run_final_stage
from rarebird_endmodel.encoders import load_encoder
from rarebird_runtime import training_artifacts
from rarebird_runtime.server import rpc


@rpc
def load_release(bundle: str) -> None:
    """Load the release at `bundle` and run it on a dummy text. Raise `CorruptArtifact` if it is damaged."""
    release = training_artifacts.load_release(bundle)
    rows = {name: np.array([0]) for name in release.scorers}
    encode, label_logits = load_encoder(release.encoder), dict.fromkeys(rows, np.zeros(1))
    run_final_stage(release, encode, FinalStageInput(["warm"], ["warm"], rows, label_logits))
    if any(scorer.band_model for scorer in release.scorers.values()):
        encode(["warm"])


@rpc
def score_candidates(
    bundle: str,
    texts: list[str],
    documents: list[str],
    rows: dict[str, bytes],
    label_logits: dict[str, bytes],
) -> dict[str, bytes]:
    """Run the final stage. `rows` has, by scenario, the int32 indexes of the candidates to score.

    Return their float64 logits by scenario.
    """
    release = training_artifacts.load_release(bundle)
    rows_by_scenario = {name: np.frombuffer(indexes, dtype=np.int32) for name, indexes in rows.items()}
    logits_by_scenario = {name: np.frombuffer(values) for name, values in label_logits.items()}
    output = run_final_stage(
        release,
        load_encoder(release.encoder),
        FinalStageInput(texts, documents, rows_by_scenario, logits_by_scenario),
    )
    return {name: values.astype(np.float64).tobytes() for name, values in output.items()}
