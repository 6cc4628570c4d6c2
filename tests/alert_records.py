"""Explanations and ingest batches for alerts, built without a trained release."""

import re

from rarebird.schemas.ingest import CandidateRecord, DriftCounts
from rarebird.schemas.results import Explanation, FiredRule, Result, Span
from rarebird_runtime.schemas import IngestBatch

ANCHOR_PATTERN = (
    r"\b(?:acquir\w+|acquisition|to buy|buys|buying|merge[rs]?|partner\w*|unveil\w*|launch\w*"
    r"|stake in|compra)\b|收购"
)


def explain_text(text, entity="Acme", anchor_pattern=ANCHOR_PATTERN):
    """Return the explanation of an alert about `entity`, which may be None, with one anchor."""

    def find_spans(pattern):
        return [Span(*match.span()) for match in re.finditer(pattern, text, re.I)] if pattern else []

    anchor = FiredRule("anchor", "Deal", "Anchor", 1, anchor_pattern, find_spans(anchor_pattern))
    return Explanation([anchor], 0.9, 0.9, find_spans(entity))


def make_record(id, text, entity="Acme", at="2030-01-01T00:00:00Z", score=0.9, author=None):
    """Return an alert or, if `score` is under 0.5, a near miss. It is excluded from the audit pool."""
    result = Result(id, entity, "Deal", score, score >= 0.5, False, 1, 1, text, explain_text(text, entity))
    return CandidateRecord(result, None, author, None, at)


def make_batch(project_uid, records, tombstones=()):
    """Return a batch that notifies, and records no traffic."""
    return IngestBatch(
        1, list(records), list(tombstones), [], DriftCounts(), [], True, None, None, None, "", project_uid, ""
    )
