"""The main workflow and its error cases, through the `rarebird` command."""

import json
import subprocess
from functools import partial

import httpx
import pytest
from openpyxl import load_workbook

from rarebird.posts.entity import Entity
from rarebird.review import Label, Review
from rarebird.review_file import read_reviews
from rarebird.rules.rule import Rule
from rarebird.sample import sample_file
from tests import sample
from tests.stack import CLI_PATH, Stack, parse_json_lines

STREAM_FILE = sample_file("stream.jsonl.gz")


def get_error_line(process):
    """Assert that `process` failed with no stdout and one line of stderr, and return that line."""
    assert process.returncode != 0
    assert process.stdout == ""
    (line,) = process.stderr.splitlines()
    return line


def test_a_sheet_and_posts_produce_alerts_with_explanations(stack, client):
    run_cli = partial(stack.run_cli, "--project", client.project)
    assert "6,000 added, 0 repeated" in run_cli("posts", "import", sample_file("train.jsonl.gz")).stdout
    assert "0 added, 6,000 repeated" in run_cli("posts", "import", sample_file("train.jsonl.gz")).stdout
    run_cli("entities", "import", sample_file("entities.csv"))
    run_cli("rules", "import", sample_file("rules.xlsx"))
    assert "Run `rarebird train` first" in get_error_line(run_cli("predict", STREAM_FILE, check=False))
    assert "Release 1 is live" in run_cli("train").stdout

    alerts = parse_json_lines(run_cli("predict", STREAM_FILE).stdout)
    true_positives = [
        alert for alert in alerts if (alert["id"], alert["entity"], alert["scenario"]) in sample.load_gold()
    ]
    assert len(true_positives) >= max(30, 0.7 * len(alerts))
    assert {(alert["alert"], alert["certified"], alert["release"]) for alert in alerts} == {(True, False, 1)}
    launch_alert = next(
        a for a in alerts if any(rule["pattern"].startswith("launch") for rule in a["why"]["rules"])
    )
    span = next(rule for rule in launch_alert["why"]["rules"] if rule["pattern"].startswith("launch"))[
        "spans"
    ][0]
    assert launch_alert["text"][span["start"] : span["end"]].lower().startswith("launch")
    adjusted_alerts = [alert for alert in alerts if abs(alert["score"] - alert["why"]["end_model"]) > 0.01]
    assert {(a["score"] > a["why"]["end_model"], a["why"]["label_model"] > 0.5) for a in adjusted_alerts} == {
        (True, True),
        (False, False),
    }

    results = parse_json_lines(run_cli("predict", STREAM_FILE, "--scores").stdout)
    assert [line for line in results if line["alert"]] == alerts
    final_stage_scores = [line["score"] for line in results if line["why"]["end_model"] is not None]
    assert all(
        line["score"] < min(final_stage_scores) for line in results if line["why"]["end_model"] is None
    )
    assert run_cli("alerts", "--json").stdout == ""


def test_status_lists_healthy_services_in_separate_processes(stack):
    (status,) = stack.run_cli_json("status")
    services = {service["name"]: service for service in status["services"]}
    assert services.keys() >= {"registry", "labeler", "selector", "endmodel", "gateway"}
    assert len({service["pid"] for service in services.values()}) == len(services)
    assert all(service["healthy"] for service in services.values())
    (remote_status,) = stack.run_cli_json("status", url=stack.url, api_key=stack.key)
    assert {service["pid"] for service in remote_status["services"]} == {None}


def test_scoring_of_stdin_continues_after_a_malformed_line(stack, shared):
    alert = shared.predict(STREAM_FILE)[0]
    post = next(post for post in sample.load_posts("stream") if post.id == alert.id)
    lines = [
        '{"id": "a", "text": "hello"}',
        "{oops",
        json.dumps({"id": "b", "text": post.text, "author": post.author}),
    ]
    process = stack.run_cli("predict", "-", "--project", shared.project, input="\n".join(lines))
    assert {line["id"] for line in parse_json_lines(process.stdout)} == {"b"}
    assert "Refused line 2" in process.stderr
    assert "2 posts scored, 1 refused" in process.stderr


def test_a_failure_exits_cleanly_while_stdin_is_still_open(stack, client):
    command = [CLI_PATH, "predict", "-", "--project", client.create_project().name]
    with subprocess.Popen(
        command, env=stack.environment, stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdin.write(b'{"id": "1", "text": "hello"}\n')
        process.stdin.flush()
        assert process.wait(60) == 1
        assert len(process.stderr.readlines()) == 1


def test_evaluate_accepts_posts_or_saved_predictions(stack, shared, tmp_path):
    ids = {post.id for post in sample.load_posts("stream")}
    rows = [",".join(row) for row in sample.load_gold() if row[0] in ids]
    (gold_file := tmp_path / "gold.csv").write_text("\n".join(["id,entity,scenario", *rows]))
    predictions = stack.run_cli("predict", STREAM_FILE, "--scores", "--project", shared.project).stdout
    evaluations = stack.run_cli_json(
        "evaluate", STREAM_FILE, "--gold", sample_file("gold.csv"), "--project", shared.project
    )
    assert evaluations == stack.run_cli_json("evaluate", "-", "--gold", gold_file, input=predictions)
    assert all(evaluation["average_precision"] > 0.3 for evaluation in evaluations)


def test_evaluate_accepts_one_file_as_posts_and_gold_and_rejects_gold_for_other_posts(
    stack, shared, tmp_path
):
    row = {"id": "1", "words": "Rain today", "scenario": "M&A", "label": "yes"}
    (file := tmp_path / "labelled.jsonl").write_text(json.dumps(row))
    command = ("evaluate", file, "--text-column", "words", "--project", shared.project, "--gold")
    assert [evaluation["positives"] for evaluation in stack.run_cli_json(*command, file)] == [1]
    assert "No gold answer" in get_error_line(stack.run_cli(*command, sample_file("gold.csv"), check=False))


def test_an_invalid_sheet_reports_every_error_and_keeps_the_stored_version(stack, client, tmp_path):
    client.import_sheet(sample_file("rules.xlsx"))
    (invalid_sheet := tmp_path / "bad.csv").write_text(
        "Business Scenario,Type,Polarity,Pattern\nA,Anchor,1,C++\nA,Ankor,1,x\n"
    )
    line = get_error_line(
        stack.run_cli("rules", "import", invalid_sheet, "--project", client.project, check=False)
    )
    assert all(fragment in line for fragment in ("row 2", r"C\+\+", "row 3", "mean Anchor"))
    assert client.get_sheet().version == 1


def test_an_unreadable_file_changes_nothing(stack, client, tmp_path):
    client.import_posts(STREAM_FILE)
    before = client.get_project()
    (truncated_file := tmp_path / "cut.jsonl.gz").write_bytes(
        sample_file("train.jsonl.gz").read_bytes()[:-2000]
    )
    for file in (truncated_file, tmp_path / "absent.csv"):
        assert file.name in get_error_line(
            stack.run_cli("posts", "import", file, "--project", client.project, check=False)
        )
    assert client.get_project() == before


@pytest.mark.parametrize(
    ("settings", "expected_message"), [({}, "No API key"), ({"api_key": "rb_wrong"}, "unknown or revoked")]
)
def test_a_missing_or_invalid_key_is_reported(stack, settings, expected_message):
    assert expected_message in get_error_line(
        stack.run_cli("releases", "list", check=False, url=stack.url, **settings)
    )


def test_commands_explain_how_to_start_the_stack_when_it_is_not_running(tmp_path):
    for command in (["status"], ["train"], ["predict", STREAM_FILE]):
        assert "rarebird up" in get_error_line(Stack(tmp_path).run_cli(*command, check=False))


def test_an_unavailable_encoder_error_names_the_setting_that_disables_it(stack, shared, tmp_path):
    process = stack.run_cli("train", "--project", shared.project, "--encoder", tmp_path, check=False)
    assert process.returncode != 0
    assert "RAREBIRD_ENCODER=none" in process.stderr.splitlines()[-1]
    assert len(shared.list_releases()) == 1


def test_every_list_command_prints_a_table_and_json_lines(stack, shared):
    commands = """rules list, rules history, rules analyze, rules diff, rules preview buys, entities list,
        entities hits, releases list, releases show, releases compare, jobs list, projects list,
        projects changes, keys list, next --scenario M&A, rules suggest --scenario M&A,
        reviews next --scenario M&A, reviews audit --scenario M&A"""
    for command in map(str.split, commands.split(",")):
        assert stack.run_cli(*command, "--project", shared.project).stdout.strip(), command
        assert stack.run_cli_json(*command, "--project", shared.project), command


def test_review_items_are_exported_as_a_table_that_loads_once_labelled(stack, shared, tmp_path):
    file = tmp_path / "round.xlsx"
    stack.run_cli(
        "reviews", "next", "--scenario", "M&A", "-n", "2", "--to", file, "--project", shared.project
    )
    workbook = load_workbook(file)
    workbook.active["A3"] = "Yes"
    workbook.save(file)
    (review,), item = read_reviews(file.read_bytes()), shared.select_next_reviews("M&A", 2)[1]
    assert review == Review(item.id, "M&A", Label.YES, item.entity, text=item.text)


def test_legacy_rules_are_relaxed_into_a_sheet_that_exports_and_imports_unchanged(stack, client, tmp_path):
    rule = {"anchor": {"pattern": "partners?", "score": 0.8}, "threshold": 0.8}
    rule["supporters"] = [{"pattern": "excited", "max_distance": 4, "direction": "before", "factor": 1.25}]
    (file := tmp_path / "old.json").write_text(
        json.dumps({"scenario": "P", "group-threshold": 1, "rules": [rule]})
    )
    run_cli = partial(stack.run_cli, "--project", client.project)
    run_cli("rules", "import", "--legacy", file)
    assert [(rule.type, rule.pattern) for rule in client.get_sheet().rules] == [
        ("Anchor", "partners?"),
        ("Supporter", "excited"),
    ]
    run_cli("rules", "export", tmp_path / "sheet.xlsx")
    assert "0 added, 2 repeated" in run_cli("rules", "import", tmp_path / "sheet.xlsx").stdout


def test_a_rule_is_added_and_removed_and_a_misspelled_scenario_is_visible_in_the_output(stack, client):
    run_cli = partial(stack.run_cli, "--project", client.project, "rules")
    client.add_rules([Rule("Strike", "Anchor", 1, "strikes?"), Rule("Strike", "Anchor", 1, "walkout")])
    assert "1 rule for Strik." in run_cli("add", "walkout", "--scenario", "Strik").stderr
    run_cli("remove", "walkout", "--scenario", "strik")
    assert [rule.scenario for rule in client.get_sheet().rules] == ["Strike", "Strike"]
    assert "has no rule `strike`" in get_error_line(
        run_cli("remove", "strike", "--scenario", "Strike", check=False)
    )


def test_an_entity_is_removed_by_ticker_and_a_misspelled_name_removes_none(stack, client):
    client.save_entities([Entity("Acme", tickers=("ACM",)), Entity("Bolt")])
    run_cli = partial(stack.run_cli, "--project", client.project, "entities", "remove")
    assert "`Blot`" in get_error_line(run_cli("bolt", "Blot", check=False))
    run_cli("$ACM")
    assert [entity.name for entity in client.get_entities().entities] == ["Bolt"]


def test_a_measure_is_added_by_range_and_a_suspicious_pattern_prints_a_warning(stack, client):
    run_cli = partial(stack.run_cli, "--project", client.project, "rules")
    assert (
        "repeats the letter before it"
        in run_cli("import", "-", input="Scenario,Type,Polarity,Pattern\nA,Anchor,1,strik*").stderr
    )
    run_cli("add", "[[3,inf]]", "--scenario", "All", "--type", "number of links", "--polarity", "-1")
    assert client.get_sheet().rules[1] == Rule("All", "Number of links", -1, "", "[[3, inf]]")


def test_a_filter_before_an_alerts_subcommand_is_applied_or_rejected(stack, shared):
    run_cli = partial(stack.run_cli, "alerts", "--project", shared.project, check=False)
    assert "no scenario `Nope`" in get_error_line(run_cli("--scenario", "Nope", "export"))
    assert "no option --follow" in get_error_line(run_cli("--follow", "export"))


def test_the_release_option_without_audit_is_rejected(stack):
    process = stack.run_cli("reviews", "next", "--scenario", "A", "--release", "1", check=False)
    assert "needs --audit" in get_error_line(process)


def test_scenario_names_are_case_insensitive(shared):
    assert shared.preview_pattern("acquires?", "m&a") == shared.preview_pattern("acquires?", "M&A")
    assert shared.get_audit("m&a") == shared.get_audit("M&A")
    assert {item.scenario for item in shared.select_next_reviews("m&a", 1)} == {"M&A"}


def test_default_curl_content_types_are_rejected_with_the_remedy(stack, client):
    def fetch_error(path, **body):
        url, authorization = f"{stack.url}/v1/projects/{client.project}/{path}", f"Bearer {stack.key}"
        return httpx.post(url, headers={"Authorization": authorization}, trust_env=False, **body).json()[
            "error"
        ]

    assert "--data-binary" in fetch_error("posts", files={"file": ("posts.txt", b"one\ntwo\n")})
    assert "Content-Type: application/json" in fetch_error("next", data={'{"scenario": "M&A"}': ""})
