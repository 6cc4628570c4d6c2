"""Boolean queries through the command line and the client: previews, analysis, training and alerts."""

import io
import json
from functools import partial

import pytest

from rarebird.errors import InvalidInput, NotReady
from rarebird.posts.post import Post
from rarebird.rules.rule import Rule
from tests import sample

QUERY = "acquir* NEAR/6 (for OR million OR billion) -rumour"


def test_a_query_is_previewed_analysed_trained_and_highlighted(stack, client):
    run_cli = partial(stack.run_cli, "--project", client.project)
    client.import_posts(sample.load_posts("train"))
    preview = json.loads(run_cli("rules", "preview", "--query", QUERY, "--json").stdout)
    run_cli("rules", "add", "--query", QUERY, "--scenario", "Deal")
    client.add_rules([Rule("Deal", "Anchor", 1, query="from:dealwire")])
    hit_counts = {report.rule.query: report.hits for report in client.analyse_rules()}
    assert hit_counts == {QUERY: preview["hits"], "from:dealwire": 0}
    assert preview["hits"] > 0
    with pytest.raises(NotReady, match="no recent traffic"):
        client.preview_query(QUERY, recent=True)

    client.train()
    posts = [Post("a", "Zorvex 𝗮𝗰𝗾𝘂𝗶𝗿𝗲𝘀 Bolt for cash"), Post("b", "Zzz", "DealWire")]
    assert {
        result.id: [
            (rule.pattern, [result.text[s.start : s.end] for s in rule.spans]) for rule in result.why.rules
        ]
        for result in client.predict(posts, scores=True)
    } == {"a": [(QUERY, ["𝗮𝗰𝗾𝘂𝗶𝗿𝗲𝘀", "for"])], "b": [("from:dealwire", [])]}

    client.ingest([Post(f"f{n}", f"Fund {n} acquires a zzyzx stake for clients") for n in range(1000)])
    recent_output = run_cli(
        "rules", "preview", "--query", "zzyzx stake", "--scenario", "Deal", "--recent", "--json"
    )
    recent_preview = json.loads(recent_output.stdout)
    assert recent_preview["hits"] == recent_preview["candidates"] > recent_preview["new_hits"] == 0
    assert client.preview_query("zzyzx stake").hits == 0


def test_a_sheet_rejects_query_syntax_in_a_pattern_and_can_be_emptied(client):
    header = "Scenario,Type,Polarity,Pattern\n"
    with pytest.raises(InvalidInput, match=r"row 2: .*Query column"):
        client.import_sheet(io.BytesIO(f"{header}S,Anchor,1,late AND train".encode()))
    client.save_sheet([Rule("S", "Anchor", 1, query="late train")])
    report = client.import_sheet(io.BytesIO(f"{header}S,Anchor,1,delayed".encode()))
    assert "Removed `late train`" in " ".join(report.notes)
    assert (client.save_sheet([]).rules, client.get_project().scenarios) == ([], [])
