"""Page latency of the workbench at scale: `python -m benchmarks.workbench DATA`.

The project has the `business` posts, its sheet padded to 1,000 rules, and 50,000 alerts. Each latency is
wall-clock time in Chromium, beside the same action on the small synthetic sample in the same run.
"""

import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from playwright.sync_api import expect

from benchmarks.business import BusinessDataset
from benchmarks.report import create_parser, measure_seconds, print_header, print_row
from rarebird.client import Client
from rarebird.posts.post import Post
from rarebird.rules.rule import OPPOSER, Rule
from rarebird.sample import sample_file
from tests.e2e.browser import PAGES, BrowserTab, launch_chromium
from tests.stack import Stack, load_sample

RULE_COUNT, ALERT_COUNT = 1000, 50_000
_POSTS_PER_INGEST = 5000


def load_business(client: Client, business: BusinessDataset) -> None:
    """Build the large project.

    The added rules are mid-frequency words. The alerts are real alerts with one word appended, spread over
    months.
    """
    posts = business.train_posts
    counts = Counter(
        word for post in posts for word in post.text.lower().split() if word.isascii() and word.isalpha()
    )
    words, rng = [word for word, _ in counts.most_common(4 * RULE_COUNT)[2 * RULE_COUNT :]], random.Random(0)
    client.import_posts(business.train_file)
    client.import_sheet(business.sheet_file)
    client.train()
    alert_texts, project = [alert.text for alert in client.predict(posts)], client.get_project()
    added_words = words[: RULE_COUNT - project.rules]
    client.add_rules([Rule(rng.choice(project.scenarios), OPPOSER, -1, word) for word in added_words])
    sent_count = 0
    while client.get_project().alerts < ALERT_COUNT:
        numbers, sent_count = (
            range(sent_count, sent_count + _POSTS_PER_INGEST),
            sent_count + _POSTS_PER_INGEST,
        )
        client.ingest(
            Post(
                f"a{number}",
                f"{rng.choice(alert_texts)} {rng.choice(words)}",
                created_at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_700_000_000 + 150 * number)),
            )
            for number in numbers
        )


def measure_latencies(tab: BrowserTab, client: Client) -> Iterator[tuple[str, float]]:
    """Yield (action, seconds) for opening each page and for its main interactions."""
    page = tab.page

    def time_action(
        action: Callable[[], object], wait_for_result: Callable[[], object] = lambda: None
    ) -> float:
        return measure_seconds(action) + measure_seconds(wait_for_result)

    def make_change_waiter(selector: str) -> Callable[[], object]:
        initial_text = page.locator(selector).first.text_content() or ""
        return lambda: expect(page.locator(selector).first).not_to_have_text(initial_text)

    for name in PAGES:
        yield f"Open {name}, first time", time_action(lambda name=name: tab.open_page(client, name))
        yield f"Open {name} again", time_action(lambda name=name: tab.open_page(client, name))
        if name == "scenarios":
            type_sentence = partial(tab.get_field("What are you looking for?").fill, "A firm lays off staff.")
            yield "Search by a sentence", time_action(type_sentence, page.locator(".post").first.wait_for)
            open_scenario = partial(tab.open_page, client, "scenarios?scenario=M%26A")
            yield "Open a scenario, first time", time_action(open_scenario)
            yield "Open a scenario again", time_action(open_scenario)
        if name == "rules":
            yield (
                "Preview a pattern",
                time_action(
                    lambda: tab.get_field("Query").fill("signs OR signed"),
                    lambda: tab.expect_text("It matches"),
                ),
            )
            yield "Save a rule", time_action(lambda: tab.click_button("Add the rule", "Saved as version"))
            yield "Then its analysis", time_action(tab.wait_until_loaded)
        if name == "explore":
            yield (
                "Next post",
                time_action(tab.get_button("Next post").click, make_change_waiter(".post.large")),
            )
            yield "Then its suggestions", time_action(tab.wait_until_loaded)
        if name == "review":
            yield (
                "Answer a review",
                time_action(lambda: page.keyboard.press("n"), lambda: tab.expect_text("1 of 25 answered")),
            )
        if name == "alerts":
            yield (
                "Older stories",
                time_action(tab.get_button("Older").click, lambda: tab.expect_text("Newer")),
            )
            yield (
                "Open a search of the alerts",
                time_action(lambda: tab.open_page(client, "alerts?search=merger")),
            )


def main() -> None:
    business = BusinessDataset(create_parser(__doc__).parse_args().data)
    with tempfile.TemporaryDirectory() as home, Stack(home) as stack:
        small_client, large_client = stack.create_client("sample"), stack.create_client("business")
        load_sample(small_client).train()
        small_client.ingest(sample_file("stream.jsonl.gz"))
        load_business(large_client, business)
        with launch_chromium() as browser:
            tab = BrowserTab(
                browser.new_context(viewport={"width": 1366, "height": 768}), stack.workbench_url, stack.key
            )
            sample_latencies = dict(measure_latencies(tab, small_client))
            large_latencies = dict(measure_latencies(tab, large_client))
        project = large_client.get_project()
    print(f"{project.posts:,} posts, {project.rules:,} rules, {project.alerts:,} alerts")
    print_header("Wait", "Sample, s", "At scale, s", "Ratio")
    for action, seconds in large_latencies.items():
        print_row(
            action,
            f"{sample_latencies[action]:.2f}",
            f"{seconds:.2f}",
            f"{seconds / sample_latencies[action]:.1f}",
        )


if __name__ == "__main__":
    main()
