import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from rarebird.cli.evaluate import evaluate_file, run_legacy_rules
from rarebird.errors import InvalidInput

SCENARIO = "$M&A^$"


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules = [
        {"anchor": {"pattern": pattern, "score": score}, "threshold": 0}
        for pattern, score in (("buys", 1), ("eyes", 0.5))
    ]
    Path("rules.json").write_text(json.dumps({"scenario": SCENARIO, "group-threshold": 1, "rules": rules}))
    Path("posts.csv").write_text("id,text\n1,$ACME buys Bolt\n2,Mum buys milk\n3,Crux eyes Dyno\n4,Rain\n")
    Path("gold.csv").write_text(f"id,scenario\n1,{SCENARIO}\n3,{SCENARIO}\n")
    Path("legacy.jsonl").write_text(invoke_command(run_legacy_rules, "rules.json posts.csv").stdout)


def invoke_command(command, arguments, **options):
    return CliRunner().invoke(command, arguments, catch_exceptions=False, **options)


def test_legacy_predictions_can_be_piped_to_evaluate():
    record = json.loads(
        invoke_command(
            evaluate_file, "- --gold gold.csv --json", input=Path("legacy.jsonl").read_text()
        ).stdout
    )
    assert (record["scenario"], record["precision"], record["recall"]) == (SCENARIO, 0.5, 0.5)
    assert record["average_precision"] == pytest.approx((1 / 2 + 2 / 3) / 2)


def test_legacy_predicts_only_for_tracked_entities():
    Path("entities.csv").write_text("name,ticker\nAcme,ACME\n")
    record = json.loads(
        invoke_command(run_legacy_rules, "rules.json posts.csv --entities entities.csv").stdout
    )
    assert (record["id"], record["entity"]) == ("1", "Acme")


def test_baseline_adds_comparison_and_plot_is_png():
    output = invoke_command(
        evaluate_file, "legacy.jsonl --gold gold.csv --baseline legacy.jsonl --plot curve.png"
    ).stdout
    assert "Average precision" in output
    assert "At the baseline's precision" in output
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")


def test_reviewed_only_rejects_gold_without_label_column():
    with pytest.raises(InvalidInput, match="label"):
        invoke_command(evaluate_file, "legacy.jsonl --gold gold.csv --reviewed-only")


def test_reviewed_only_omits_recall():
    Path("gold.csv").write_text(f"id,scenario,label\n1,{SCENARIO},yes\n")
    output = invoke_command(evaluate_file, "legacy.jsonl --gold gold.csv --reviewed-only").stdout
    assert "Unreviewed" in output
    assert "Recall" not in output


@pytest.mark.parametrize("rows", ["", f"1,{SCENARIO},no\n"])
def test_gold_without_positives_reports_unknown_recall(rows):
    Path("gold.csv").write_text(f"id,scenario,label\n{rows}")
    output = invoke_command(
        evaluate_file, "legacy.jsonl --gold gold.csv --baseline legacy.jsonl --plot curve.png"
    ).stdout
    assert "recall is unknown" in output


@pytest.mark.parametrize(("entity", "expected_recall"), [("MOODY’S\xa0Corp", 1), ("MCO", 0)])
def test_gold_entity_is_matched_after_normalization_or_named_in_warning(entity, expected_recall):
    line = {"id": "1", "entity": "Moody's Corp", "scenario": "A b", "score": 1, "alert": True}
    Path("gold.csv").write_text(f"id,scenario,entity\n1,A\xa0b,{entity}\n", "utf-8")
    result = invoke_command(evaluate_file, "- --gold gold.csv --json", input=json.dumps(line))
    assert json.loads(result.stdout)["recall"] == expected_recall
    assert (f"No prediction is about {entity}" in result.stderr) == (not expected_recall)


def test_gold_without_label_column_warns_that_every_row_is_positive():
    Path("gold.csv").write_text(f"id,scenario,kind\n1,{SCENARIO},deal\n2,{SCENARIO},other\n")
    assert "name it `label`" in invoke_command(evaluate_file, "legacy.jsonl --gold gold.csv").stderr


def test_disjoint_post_ids_produce_warning():
    Path("gold.csv").write_text(f"id,scenario\n77,{SCENARIO}\n")
    assert "same posts" in invoke_command(evaluate_file, "legacy.jsonl --gold gold.csv").stderr


@pytest.mark.parametrize(
    ("plot", "expected_message"), [("gold.csv", "PNG"), ("nowhere/curve.png", "cannot be written")]
)
def test_invalid_plot_path_is_rejected(plot, expected_message):
    with pytest.raises(InvalidInput, match=expected_message):
        invoke_command(evaluate_file, f"legacy.jsonl --gold gold.csv --plot {plot}")
