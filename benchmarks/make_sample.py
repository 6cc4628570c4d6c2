"""Write the synthetic sample that ships in the package: `python -m benchmarks.make_sample [DIRECTORY]`."""

import csv
import gzip
import json
import random
import re
import sys
import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from rarebird.rules.sheet_file import HEADERS
from rarebird.sample import sample_file
from rarebird.tables.writer import write_workbook

SEED = 7
TEMPLATES = tomllib.loads(Path(__file__).with_name("sample_wording.toml").read_text(encoding="utf-8"))
START_TIME = datetime(2025, 3, 3, tzinfo=UTC)
POSTS_PER_DAY = 200
SCENARIO_FRACTION = 0.02
RETWEET_FRACTION = 0.04
BACKGROUND_STYLE_WEIGHTS = {
    "news": 17,
    "customers": 17,
    "own": 5,
    "near_misses": 5,
    "spam": 3,
    "personal": 50,
    "personal_near_misses": 3,
}
COLUMNS = (*(header for header in HEADERS if header != "Query"), "Notes")

_CHOICE_PATTERN = re.compile(r"<([^<>]*)>")
_A_BEFORE_VOWEL_PATTERN = re.compile(r"(?<= )a (?=[aeio])")
_PLACEHOLDER_PATTERN = re.compile(r"\{(\w+)\}")


class Company(NamedTuple):
    """An invented company. Its alias, handle and ticker are derived from its name."""

    name: str
    is_tracked: bool

    @property
    def alias(self) -> str:
        return self.name.split()[0]

    @property
    def handle(self) -> str:
        return f"{self.alias}HQ"

    @property
    def ticker(self) -> str:
        consonants = re.sub("[aeiou]", "", self.alias[1:])
        return (self.alias[0] + consonants + "X")[:6].upper()


class GeneratedPost(NamedTuple):
    """`day` is the time in days since `START_TIME`. `gold` holds (entity, scenario) pairs."""

    day: float
    text: str
    author: str
    gold: tuple[tuple[str, str], ...] = ()


TRACKED_COMPANIES = [Company(name, True) for name in TEMPLATES["companies"].splitlines()]
UNTRACKED_COMPANIES = [Company(name, False) for name in TEMPLATES["untracked"].splitlines()]


class PostGenerator:
    """Generates posts from `TEMPLATES`. The output depends on the seed and on the order of random draws."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)

    def generate_posts(self, count: int, first_day: float, is_later_period: bool) -> list[GeneratedPost]:
        """Return `count` posts in time order: scenario events, background posts and retweets.

        `is_later_period` adds the "later" templates, which the training split never uses.
        """
        day_range = (first_day, first_day + count / POSTS_PER_DAY)
        original_count = round(count * (1 - RETWEET_FRACTION))
        posts = []
        for scenario in TEMPLATES["scenarios"]:
            target_count = len(posts) + round(original_count * SCENARIO_FRACTION)
            while len(posts) < target_count:
                posts += self.generate_event_posts(
                    scenario, self.rng.uniform(day_range[0], day_range[1] - 1), is_later_period
                )
            del posts[target_count:]
        posts += [
            self.generate_background_post(self.rng.uniform(*day_range))
            for _ in range(original_count - len(posts))
        ]
        for original in self.rng.sample(posts, count - original_count):
            day = self.rng.uniform(original.day, min(original.day + 0.3, day_range[1]))
            posts.append(
                GeneratedPost(
                    day, f"RT @{original.author}: {original.text}", self.generate_author(), original.gold
                )
            )
        return sorted(posts)

    def generate_event_posts(
        self, scenario: str, day: float, is_later_period: bool
    ) -> Iterator[GeneratedPost]:
        """Yield one to five differently worded posts about one event."""
        scenario_templates = TEMPLATES["scenarios"][scenario]
        company, other, third = self.sample_companies()
        values = {
            placeholder: self.expand_template(f"{{{placeholder}}}", {})
            for placeholder in ("product", "kind", "field", "price", "place")
        }
        gold = tuple(
            (party.name, scenario)
            for party in (company, other)[: scenario_templates["parties"]]
            if party.is_tracked
        )
        style_weights = {"plain": 62, "oblique": 22, "own": 16, "later": 20 if is_later_period else 0}
        for style in self.rng.choices(
            list(style_weights), list(style_weights.values()), k=self.rng.randint(1, 5)
        ):
            template = self.choose_line(scenario_templates[style])
            if style != "own" and self.draw_bernoulli(0.12) and template[-1] not in "!?":
                template += "{aside}"
            mentions = {
                "co": self.generate_mention(company),
                "other": self.generate_mention(other),
                "third": self.generate_mention(third),
            }
            text = self.apply_news_style(
                self.render_text(template, values | mentions), is_first_party=style == "own"
            )
            author = company.handle if style == "own" else self.generate_author()
            yield GeneratedPost(day + self.rng.uniform(0, 0.6), text, author, gold)

    def generate_background_post(self, day: float) -> GeneratedPost:
        """Return a post that belongs to no scenario."""
        [style] = self.rng.choices(list(BACKGROUND_STYLE_WEIGHTS), list(BACKGROUND_STYLE_WEIGHTS.values()))
        company, other, _ = self.sample_companies()
        if style in ("news", "customers") and self.draw_bernoulli(0.05):
            company, other = other, company
        template = self.choose_line(TEMPLATES["chatter"][style])
        is_formal = style in ("news", "own", "spam") or (
            style == "near_misses" and template.startswith("{co}")
        )
        tagged_companies = self.rng.sample(TRACKED_COMPANIES + UNTRACKED_COMPANIES, self.rng.randint(4, 7))
        mentions = {
            "co": self.generate_mention(company, is_formal),
            "other": self.generate_mention(other, is_formal),
            "tags": " ".join(f"${tagged_company.ticker}" for tagged_company in tagged_companies),
        }
        text = self.render_text(template, mentions)
        text = (
            self.apply_news_style(text, is_first_party=style != "news")
            if is_formal
            else self.apply_chat_style(text)
        )
        return GeneratedPost(day, text, company.handle if style == "own" else self.generate_author())

    def sample_companies(self) -> tuple[Company, Company, Company]:
        """Return an event's subject, its counterparty (which may be untracked) and an uninvolved company."""
        company, other, third = self.rng.sample(TRACKED_COMPANIES, 3)
        return company, self.rng.choice(UNTRACKED_COMPANIES) if self.draw_bernoulli(0.55) else other, third

    def generate_mention(self, company: Company, is_formal: bool = True) -> str:
        """Return a random surface form of `company`: alias, name, handle, cashtag or hashtag."""
        alias, ticker = company.alias, company.ticker
        forms = [alias, company.name, f"@{company.handle}", f"${ticker}", f"{alias} (${ticker})", f"#{alias}"]
        return self.rng.choices(forms, [45, 17, 22, 8, 5, 3] if is_formal else [65, 0, 28, 3, 0, 4])[0]

    def apply_news_style(self, text: str, is_first_party: bool) -> str:
        """Capitalize `text`, and randomly add headline affixes, a hashtag, an emoji and a link."""
        text = text[0].upper() + text[1:]
        if not is_first_party and self.draw_bernoulli(0.12):
            text = re.sub(r"(?<= )[a-z](?=[a-z]{3})", lambda letter: letter[0].upper(), text)
        if not is_first_party and self.draw_bernoulli(0.2):
            text = self.expand_template("{news_start} ", {}) + text
        if not is_first_party and self.draw_bernoulli(0.25):
            text += self.expand_template(" {news_end}" if text[-1] in ".!?" else ". {news_end}", {})
        if self.draw_bernoulli(0.2):
            text += self.expand_template(" {hashtag}", {})
        if self.draw_bernoulli(0.06):
            text += self.expand_template(" {emoji}", {})
        if self.draw_bernoulli(0.5) or text.endswith(":"):
            text += f" https://example.com/{self.rng.randrange(16**4):04x}"
        return text

    def apply_chat_style(self, text: str) -> str:
        """Randomly add informal affixes and emoji to `text`, and randomly lowercase it."""
        if self.draw_bernoulli(0.35):
            keeps_capital = text.startswith(
                ("I ", *(company.alias for company in TRACKED_COMPANIES + UNTRACKED_COMPANIES))
            )
            text = self.expand_template("{chat_start} ", {}) + (
                text if keeps_capital else text[0].lower() + text[1:]
            )
        if self.draw_bernoulli(0.4):
            text += self.expand_template(
                " {chat_end}" if text[-1] in ".!?" else "<, |... | - >{chat_end}", {}
            )
        if self.draw_bernoulli(0.3):
            text += self.expand_template(" " + "{emoji}" * self.rng.randint(1, 3), {})
        return text.lower() if self.draw_bernoulli(0.2) else text

    def generate_author(self) -> str:
        """Return a username longer than the 15 characters that X allows, so that it is no real account."""
        return self.expand_template(
            "<quiet|early|urban|sleepy|curious>_<heron|plover|finch|swift>_sample{number}", {}
        )

    def render_text(self, template: str, values: dict[str, str]) -> str:
        """Expand `template`, then fix "a" before a vowel and doubled full stops."""
        return _A_BEFORE_VOWEL_PATTERN.sub("an ", self.expand_template(template, values)).replace("..", ".")

    def expand_template(self, template: str, values: dict[str, str]) -> str:
        """Recursively expand `<a|b>` choices, and `{placeholder}`s from `values` or `TEMPLATES["parts"]`."""
        template = _CHOICE_PATTERN.sub(lambda match: self.rng.choice(match[1].split("|")), template)
        return _PLACEHOLDER_PATTERN.sub(
            lambda match: (
                values.get(match[1])
                or self.expand_template(self.choose_line(TEMPLATES["parts"][match[1]]), values)
            ),
            template,
        )

    def choose_line(self, lines: str) -> str:
        """Return a random line of `lines`."""
        return self.rng.choice(lines.splitlines())

    def draw_bernoulli(self, probability: float) -> bool:
        """Return True with the given `probability`."""
        return self.rng.random() < probability


def write_table(path: Path, rows: list[tuple[str, ...]]) -> None:
    """Write `rows` as UTF-8 CSV."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_sample(directory: Path) -> None:
    """Write both splits of posts, the gold labels, the entities and the sheet to `directory`."""
    generator = PostGenerator(SEED)
    gold = [("id", "entity", "scenario")]
    post_count = 0
    for name, count in (("train", 6000), ("stream", 2000)):
        lines = []
        for generated in generator.generate_posts(
            count, post_count / POSTS_PER_DAY, is_later_period=name == "stream"
        ):
            post_count += 1
            created_at = f"{START_TIME + timedelta(days=generated.day):%Y-%m-%dT%H:%M:%SZ}"
            post = {
                "id": f"s{post_count:04}",
                "text": generated.text,
                "author": generated.author,
                "created_at": created_at,
            }
            lines.append(json.dumps(post, ensure_ascii=False) + "\n")
            gold += [(post["id"], *pair) for pair in generated.gold]
        (directory / f"{name}.jsonl.gz").write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    write_table(directory / "gold.csv", gold)
    entities = [
        (company.name, company.alias, company.handle, company.ticker) for company in TRACKED_COMPANIES
    ]
    write_table(directory / "entities.csv", [("name", "aliases", "handles", "ticker"), *entities])
    rules = [dict(zip(COLUMNS, row, strict=True)) for row in TEMPLATES["rules"]]
    (directory / "rules.xlsx").write_bytes(write_workbook(rules, COLUMNS))


if __name__ == "__main__":
    write_sample(Path(sys.argv[1]) if len(sys.argv) > 1 else sample_file("gold.csv").parent)
