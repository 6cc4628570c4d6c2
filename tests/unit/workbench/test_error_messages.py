"""The API's messages, rewritten for the workbench."""

import ast
import re
from pathlib import Path

import pytest

from rarebird_workbench.error_messages import format_message

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("rename one, or choose one with --id-column", "Rename one, or choose one with the Id column field."),
        ("min_score: Too high; since: Too low", "“Lowest score”: Too high; “From (UTC)”: Too low."),
        ("`since` (May) is after `until` (April).", "“From (UTC)” (May) is after “To (UTC)” (April)."),
        ("The key is revoked. Check RAREBIRD_API_KEY.", "The key is revoked. Sign in again."),
        ("Set RAREBIRD_ENCODER=none to go on.", "Set the server's encoder setting to `none` to go on."),
        ("No such post. Use an id from `rarebird next`.", "No such post."),
        (
            "The sheet was refused.\nrule 12: move it to the Query column",
            "Nothing was saved: move it to the Query field (“Use a query” opens it).",
        ),
        ("`with --id-column RAREBIRD_URL` is no pattern.", "`with --id-column RAREBIRD_URL` is no pattern."),
    ],
)
def test_a_message_names_what_is_on_screen_and_keeps_quoted_input(message, expected):
    assert format_message(message) == expected


def test_a_message_about_a_file_keeps_the_names_of_its_columns():
    assert format_message("Use the Query column.", is_about_file=True) == "Use the Query column."


def test_no_error_of_the_services_behind_the_pages_keeps_a_command_or_a_variable():
    cli_reference = re.compile(r"`rarebird [a-z]|RAREBIRD_")
    messages = [
        "".join(
            part.value if isinstance(part, ast.Constant) else "x" for part in getattr(text, "values", [text])
        )
        for service in ("registry", "labeler", "selector", "endmodel")
        for path in (ROOT / "services" / f"rarebird_{service}").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call)
        for text in node.exc.args
        if isinstance(text, ast.JoinedStr | ast.Constant) and cli_reference.search(ast.unparse(text))
    ]
    assert messages
    assert [text for text in map(format_message, messages) if cli_reference.search(text)] == []
