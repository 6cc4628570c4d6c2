"""Format numbers, timestamps and reports as text for analysts."""

import math
from datetime import datetime

from rarebird.formatting import format_count
from rarebird.posts.normalise import unescape_html
from rarebird.rules.schemas import RuleReport
from rarebird.schemas.gates import Gate
from rarebird.schemas.projects import ImportReport, Preview
from rarebird.schemas.results import Explanation

# Weights are label-model logits: 1 multiplies the odds by 2.7, and 0.1 by 1.1.
_STRONG_WEIGHT, _WEAK_WEIGHT = 1.0, 0.1
_MAX_EXCERPT_CHARACTERS = 160


def format_percent(fraction: float) -> str:
    """Format `fraction` as a percentage. A positive value is never rounded to 0%."""
    if 0 < fraction < 0.0001:
        return "under 0.01%"
    if 0 < fraction < 0.01:
        return f"{fraction:.2%}"
    return f"{round(fraction * 100, 1):g}%" if fraction < 0.1 else f"{fraction:.0%}"


def format_lower_bound(fraction: float) -> str:
    """Format a certified lower bound as a percentage, rounded down."""
    return f"{math.floor(fraction * 100 + 1e-9)}%"


def format_target(fraction: float) -> str:
    """Format a target precision as a percentage with up to four decimals."""
    return f"{round(fraction * 100, 4):g}%"


def format_timestamp(timestamp: str) -> str:
    """Format an ISO 8601 UTC timestamp, as in "1 Apr 2025, 09:30 UTC"."""
    parsed = datetime.fromisoformat(timestamp)
    return f"{parsed.day} {parsed:%b %Y, %H:%M} UTC"


def format_sentence(text: str) -> str:
    """Capitalize and punctuate `text`; some library messages are fragments that follow a row number."""
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")


def format_excerpt(text: str) -> str:
    """Return the start of a post's `text`, with its character references decoded."""
    text = unescape_html(text)
    return text if len(text) <= _MAX_EXCERPT_CHARACTERS else f"{text[:_MAX_EXCERPT_CHARACTERS].rstrip()}…"


def format_import_report(report: ImportReport) -> str:
    """List the nonzero counts, as in "2 added, 1 refused"."""
    counts = {
        "added": report.added,
        "changed": report.changed,
        "removed": report.removed,
        "already there": report.repeated,
        "refused": report.refused,
    }
    return ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)


def format_preview(preview: Preview, unit: str, scenario: str | None) -> str:
    """Summarize a pattern's hits. `unit` is the noun that is counted: "post" or "candidate"."""
    if not preview.hits:
        tip = "In a query, merg* has any ending, and buys OR sells finds either word."
        return f"It matches none of {format_count(preview.candidates, unit)}. {tip}"
    text = f"It matches {preview.hits:,} of {format_count(preview.candidates, unit)}."
    if scenario and preview.new_hits:
        text += f" The anchors of {scenario} miss {preview.new_hits:,} of them."
    elif scenario:
        text += f" The anchors of {scenario} find all of them."
    if preview.yeses or preview.noes:
        text += f" Reviews among them: {preview.yeses:,} yes, {preview.noes:,} no."
    return text


def format_weight(weight: float | None) -> str:
    """Return "Strong", "Some" or "Little" by the magnitude of `weight`, or "" for None."""
    if weight is None:
        return ""
    return "Strong" if abs(weight) >= _STRONG_WEIGHT else "Some" if abs(weight) >= _WEAK_WEIGHT else "Little"


def format_rule_report(report: RuleReport) -> str:
    """Describe a rule's hits, overlap, conflict, reviewed precision and weight."""
    if not report.hits:
        return "It never votes."
    overlap, conflict = (
        format_percent(fraction / report.coverage) for fraction in (report.overlap, report.conflict)
    )
    text = (
        f"It votes {format_count(report.hits, 'time')}. Another rule also votes on {overlap} of those, "
        f"and votes the other way on {conflict}."
    )
    if report.reviewed:
        text += (
            f" It was right in {report.right:,} of {format_count(report.reviewed, 'review')}, "
            f"so it is probably right {format_percent(report.precision_low)} to "
            f"{format_percent(report.precision_high)} of the time."
        )
    else:
        text += " None of them is reviewed yet."
    if report.weight is None:
        return f"{text} No release has been trained with it."
    return f"{text} The newest release gives it {format_weight(report.weight).lower()} weight."


def format_explanation(explanation: Explanation, score: float) -> str:
    """Describe how the end model's and the label model's scores combine into `score`."""
    verb = "back" if explanation.label_model > 0.5 else "doubt"
    rules_clause = f"The rules {verb} it ({format_percent(explanation.label_model)})"
    if explanation.end_model is None:
        return f"A quick look at its words ruled it out. {rules_clause}."
    end_model_score, final_score = f"{explanation.end_model:.2f}", f"{score:.2f}"
    effect = (
        "leave it at"
        if end_model_score == final_score
        else "raise it to"
        if score > explanation.end_model
        else "lower it to"
    )
    return f"The text alone scores {end_model_score}. {rules_clause} and {effect} {final_score}."


def format_certification(gate: Gate) -> str:
    """Describe the gate's certified precision bound, or state that its target is only an estimate."""
    if not gate.certified or gate.bound is None:
        return f"The target of {format_target(gate.target)} is only an estimate until an audit proves it."
    text = (
        f"At least {format_lower_bound(gate.bound)} of its alerts are right, with 95% confidence: "
        f"an audit found {gate.yeses:,} right among {gate.answers:,}."
    )
    return f"{text} A fresh audit is due. {gate.due}" if gate.due else text
