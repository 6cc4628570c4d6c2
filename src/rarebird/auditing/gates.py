"""Deriving a gate from its target, the models' estimates and the answers of its scorer's audits."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from rarebird.auditing.design import find_threshold_index
from rarebird.auditing.evidence import Certificate, Evidence
from rarebird.auditing.precision import estimate_precision_curve, measure_precision
from rarebird.schemas.gates import Gate, ScenarioSummary

# With this many answers, an audit supersedes the estimates of the audits before it.
_MIN_SUPERSEDING_ANSWER_COUNT = 20


@dataclass(frozen=True)
class StoredCertificate:
    """A `certificate` for `target` that version 0.1 proved with a fixed sample: the draws of epoch 0."""

    target: float
    certificate: Certificate

    def is_supported(self, evidence: Evidence, target: float) -> bool:
        """Return whether it covers `target`, no correction undid it, and later answers do not refute it."""
        is_answered = (evidence.scores >= self.certificate.threshold) & (evidence.labels >= 0)
        return bool(
            target <= self.target
            and evidence.labels[is_answered & (evidence.priorities < 1)].sum() >= self.certificate.yeses
            and evidence.labels[is_answered].mean() >= target
        )


@dataclass(frozen=True)
class AuditRecord:
    """One audit of a scorer. `due` is the reason that it no longer represents the traffic, or None."""

    number: int
    evidence: Evidence
    due: str | None = None
    stored_certificate: StoredCertificate | None = None

    def certify_target(self, target: float) -> Certificate | None:
        """Return the certificate with the lowest threshold for `target`, or None."""
        certificates = [self.evidence.certify_target(target)]
        if self.stored_certificate and self.stored_certificate.is_supported(self.evidence, target):
            certificates.insert(0, self.stored_certificate.certificate)
        return min(filter(None, certificates), key=lambda certificate: certificate.threshold, default=None)


def select_current_audit(audits: Sequence[AuditRecord]) -> AuditRecord | None:
    """Return the newest of `audits` with enough answers, else the one with most, or None if none has any."""
    return max(
        (audit for audit in audits if audit.evidence.answer_count),
        key=lambda audit: min(audit.evidence.answer_count, _MIN_SUPERSEDING_ANSWER_COUNT),
        default=None,
    )


def move_gate(summary: ScenarioSummary, gate: Gate, audits: Sequence[AuditRecord], threshold: float) -> Gate:
    """Return an uncertified gate at `threshold`, with its estimated precision, to compare with `gate`."""
    moved_gate = Gate(gate.scenario, gate.target, threshold)
    if (audit := select_current_audit(audits)) is None:
        return moved_gate
    means = estimate_precision_curve(summary, audit.evidence, gate.target).means
    return replace(
        moved_gate, estimated_precision=float(means[find_threshold_index(audit.evidence.design, threshold)])
    )


def derive_gate(summary: ScenarioSummary, target: float, audits: Sequence[AuditRecord]) -> Gate:
    """Return the gate for `target`, without its version and its recall. `audits` are newest first.

    The threshold is the lowest certified one or, failing that, where the answers put the target. An older
    certificate stands until a newer audit estimates its precision to be under the target.
    """
    gate = Gate(summary.scenario, target, summary.get_uncertified_threshold(target))
    if (current_audit := select_current_audit(audits)) is None:
        return gate
    evidence = current_audit.evidence
    curve = estimate_precision_curve(summary, evidence, target)
    certificates = [
        (audit, certificate)
        for audit in audits
        if (certificate := audit.certify_target(target))
        and (
            audit.number >= current_audit.number
            or curve.means[find_threshold_index(evidence.design, certificate.threshold)] >= target
        )
    ]
    gate = replace(gate, threshold=evidence.design.thresholds[curve.choose_index(target)])
    if certificates:
        fresh_certificates = [item for item in certificates if not item[0].due]
        audit, certificate = min(fresh_certificates or certificates[:1], key=lambda item: item[1].threshold)
        gate = replace(gate, certified=True, round=audit.number, due=audit.due, **asdict(certificate))
    index = find_threshold_index(evidence.design, gate.threshold)
    measurement = measure_precision(evidence, index)
    if measurement and gate.bound and gate.round == current_audit.number:
        measurement = replace(
            measurement, lower=max(measurement.lower, min(gate.bound, measurement.estimate))
        )
    return replace(
        gate,
        measured_precision=measurement,
        estimated_precision=float(curve.means[index]),
        best_precision=float(curve.means[: curve.max_index + 1].max()),
    )
