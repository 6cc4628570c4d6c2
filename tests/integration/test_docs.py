"""The examples in the documentation run unmodified."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest

from rarebird.cli.main import rarebird
from rarebird.posts.post import Post
from rarebird.rules.rule import Rule
from tests import sample
from tests.stack import Stack, parse_json_lines

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def extract_code_blocks(page, language):
    """Return the fenced `language` code blocks of docs/`page`."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.parametrize(
    ("block_index", "expected_output"),
    [(0, "Product Launch"), (1, "Product Launch"), (2, "[[0."), (3, "[1 1 0 0]")],
)
def test_the_python_examples_run(stack, block_index, expected_output):
    code = extract_code_blocks("library.md", "python")[block_index]
    process = subprocess.run(
        [sys.executable, "-c", code], env=stack.environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    assert expected_output in process.stdout


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_curl_example_runs(stack, shared):
    variables = {"RAREBIRD_URL": stack.url, "RAREBIRD_API_KEY": stack.key, "RAREBIRD_PROJECT": shared.project}
    process = subprocess.run(
        extract_code_blocks("api.md", "sh")[0],
        shell=True,
        env=stack.environment | variables,
        capture_output=True,
        text=True,
    )
    assert [alert["scenario"] for alert in parse_json_lines(process.stdout)] == ["M&A"]


def test_the_plugin_example_trains_and_serves_and_a_post_that_crashes_it_is_rejected_individually(tmp_path):
    failing_template = (
        "\nfragile = ranged(lambda candidates: [1 / ('boom' not in text) for text in candidates.texts])\n"
    )
    (tmp_path / "house_rules.py").write_text(extract_code_blocks("sheet.md", "python")[0] + failing_template)
    entry_points = tomllib.loads(extract_code_blocks("sheet.md", "toml")[0])["project"]["entry-points"][
        "rarebird.templates"
    ]
    (dist_info := tmp_path / "house_rules-1.dist-info").mkdir()
    (dist_info / "METADATA").write_text("Name: house-rules\nVersion: 1\n")
    entry_point_lines = [
        f"{name} = {target}" for name, target in (entry_points | {"Fragile": "house_rules:fragile"}).items()
    ]
    (dist_info / "entry_points.txt").write_text("\n".join(["[rarebird.templates]", *entry_point_lines]))
    news_posts = [Post(f"n{n}", f"PRESS RELEASE: quarterly statement number {n} is out") for n in range(61)]
    stack = Stack(tmp_path / "home")
    inherited_path = stack.environment.get("PYTHONPATH")
    stack.environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(tmp_path), inherited_path]))
    with stack, stack.create_client() as client:
        client.import_posts(
            [
                *(post for post in sample.load_posts("train")[:1500] if "boom" not in post.text),
                *news_posts[:60],
            ]
        )
        measures = [
            Rule("All", name, -1, value_range="[2, inf]")
            for name in ("Number of exclamation marks", "Fragile")
        ]
        client.save_sheet([Rule("News", "Press release", 1), *measures])
        client.train()
        (response,) = client.predict_batches([Post("bad", f"{news_posts[0].text} boom"), news_posts[60]])
    assert [(alert.id, alert.why.rules[0].type) for alert in response.results] == [("n60", "Press release")]
    assert [rejected_line.error for rejected_line in response.rejected_lines] == [
        "post bad could not be scored (ZeroDivisionError)"
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_commands_and_options_exist(page):
    text = page.read_text()
    for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", text):
        assert (page.parent / target).exists(), target
    for line in re.findall(r"(?:^|`|/)rarebird ([a-z][^`\n|]*?)(?=  |[`\n|])", text, re.MULTILINE):
        command, arguments = rarebird, line.split()
        while (
            isinstance(command, click.Group)
            and arguments
            and arguments[0].replace("-", "").isalpha()
            and arguments[0][0] != "-"
        ):
            assert arguments[0] in command.commands, line
            command = command.commands[arguments.pop(0)]
        options = {"--help", *(name for parameter in command.params for name in parameter.opts)}
        assert set(re.findall(r"--[a-z-]+", line)) <= options, line
