"""The `business` sheet as patterns and as queries: equality of alerts, and scoring speed.

Run as `python -m benchmarks.queries DATA`.
"""

import argparse
import re
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.business import load_posts
from rarebird.detector import Detector
from rarebird.options import NO_ENCODER
from rarebird.posts.normalise import normalise
from rarebird.rules.rule import ANCHOR, Rule
from rarebird.rules.sheet_file import read_sheet

REPEAT_COUNT = 3
_INNERMOST_GROUP = re.compile(r"\(([^()]*)\)(\??)")


def expand_alternatives(pattern: str) -> list[str]:
    """List the strings of a pattern that has only literals, `|`, `?` and groups.

    >>> expand_alternatives("bid|(steps?|stood) down")
    ['bid', 'steps down', 'stood down', 'step down']
    """
    pattern = re.sub(r"(\w)\?", r"(\1)?", pattern)
    if not (group := _INNERMOST_GROUP.search(pattern)):
        return pattern.split("|")
    options = group[1].split("|") + [""] * len(group[2])
    variants = (pattern[: group.start()] + option + pattern[group.end() :] for option in options)
    return list(dict.fromkeys(words for variant in variants for words in expand_alternatives(variant)))


def convert_to_query(rule: Rule, is_compound: bool) -> Rule:
    """Return an equivalent rule with a query.

    A list of alternatives compiles to one pattern. `is_compound` adds a NOT clause that is always true to
    each anchor, so that it takes the path of queries with AND, NOT and NEAR.
    """
    if not rule.pattern:
        return rule
    query = " OR ".join(f'"{words}"' for words in expand_alternatives(rule.pattern))
    return replace(
        rule, pattern="", query=f"({query}) NOT zzyzx" if is_compound and rule.type == ANCHOR else query
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    directory = parser.parse_args().data / "business"
    train_posts, posts = (load_posts(directory / f"{split}.jsonl.gz") for split in ("train", "test"))
    rules = read_sheet((directory / "rules.csv").read_bytes())
    sheets = {
        "patterns": rules,
        "queries": [convert_to_query(rule, False) for rule in rules],
        "compound queries": [convert_to_query(rule, True) for rule in rules],
    }
    detectors = {name: Detector(sheet, encoder=NO_ENCODER).fit(train_posts) for name, sheet in sheets.items()}
    alerts, seconds = {}, dict.fromkeys(sheets, float("inf"))
    for _ in range(REPEAT_COUNT):
        for name, detector in detectors.items():
            start_time = time.process_time()
            alerts[name] = {(alert.id, alert.scenario) for alert in detector.predict(posts)}
            seconds[name] = min(seconds[name], time.process_time() - start_time)
    print("sheet | alerts | differing from patterns | posts/s | relative speed")
    for name in sheets:
        speeds = f"{len(posts) / seconds[name]:,.0f}", f"{seconds['patterns'] / seconds[name]:.0%}"
        print(name, len(alerts[name]), len(alerts[name] ^ alerts["patterns"]), *speeds, sep=" | ")
    for name, is_ascii in (("ASCII", True), ("other", False)):
        texts = [post.text for post in posts if post.text.isascii() == is_ascii]
        start_time = time.process_time()
        for text in texts:
            normalise(text)
        print(f"normalise, {name} posts: {1e6 * (time.process_time() - start_time) / len(texts):.2f} µs each")


if __name__ == "__main__":
    main()
