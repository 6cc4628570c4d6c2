"""The text of a delivery, as people read it. Every untrusted field passes through a `Markup`."""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from rarebird.formatting import format_count
from rarebird.posts.normalise import unescape_html
from rarebird.schemas.alerts import Alert, Story
from rarebird.schemas.connections import Delivery

MAX_STORIES = 200
# A message that is too long takes shorter excerpts before it omits stories.
_EXCERPT_LENGTHS = (300, 120, 60)

_TEXT_LINK = re.compile(r"https?://\S*", re.IGNORECASE)
_BIDI_AND_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SAFE_LINK = re.compile(r"https?://[\w.~:/?#%=&+@-]{1,300}", re.ASCII)
_BLUESKY_ID = re.compile(r"at://([\w.:%-]+)/app\.bsky\.feed\.post/([\w.:~-]+)", re.ASCII)
# A shorter number is more likely a row number: tweet ids have had 10 digits or more since 2008.
_X_ID, _X_HANDLE = re.compile(r"[0-9]{10,20}"), re.compile(r"\w{1,15}", re.ASCII)

_WORD_JOINER = "\u2060"
# Chat tools with Slack-compatible webhooks notify on these mentions even in plain text.
_BROADCAST_MENTION = re.compile(r"@(?=channel|here|everyone|all)", re.IGNORECASE)
# Mentions and links are broken as well as escaped, since not every service honours a backslash.
_MENTION_OR_LINK = re.compile(r"[@<](?=\S)|\](?=\()")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_~\[\]<>|{}]|^[-+=#]|(?<=^\d)[.)](?= )")


@dataclass(frozen=True)
class Markup:
    """How a service takes literal text, a link (from its label and URL) and a line break."""

    escape: Callable[[str], str]
    format_link: Callable[[str, str], str]
    line_break: str = "\n"


def _break_mentions(text: str) -> str:
    return _MENTION_OR_LINK.sub(rf"\g<0>{_WORD_JOINER}", text)


PLAIN_TEXT = Markup(str, "{}: {}".format)
CHAT_TEXT = Markup(_break_mentions, "{}: {}".format)
SLACK_TEXT = Markup(
    lambda text: html.escape(_BROADCAST_MENTION.sub(f"@{_WORD_JOINER}", text), quote=False),
    lambda _, url: html.escape(url, quote=False),
)
MARKDOWN = Markup(lambda text: _MARKDOWN_SYNTAX.sub(r"\\\g<0>", _break_mentions(text)), "[{}]({})".format)


def sort_stories(delivery: Delivery) -> list[Story]:
    """Return the delivery's stories, largest first."""
    return sorted(delivery.stories, key=lambda story: (-story.alerts, story.id))


def build_post_url(alert: Alert) -> str | None:
    """Return the post's own link if it is safe, or else one built from a Bluesky or X id, or None."""
    link = alert.link
    if not link and (match := _BLUESKY_ID.fullmatch(alert.id)):
        link = f"https://bsky.app/profile/{match[1]}/post/{match[2]}"
    elif not link and _X_ID.fullmatch(alert.id) and _X_HANDLE.fullmatch(author := alert.author or "i"):
        link = f"https://x.com/{author}/status/{alert.id}"
    return link if link and _SAFE_LINK.fullmatch(link) else None


@dataclass(frozen=True)
class MessageFormatter:
    """Formats the deliveries of `project`. Without `workbench_url`, a message has no link to its stories."""

    project: str
    workbench_url: str | None
    markup: Markup

    def format_title(self, stories: Sequence[Story], is_digest: bool) -> str:
        """Return a one-line summary of `stories`. It is not escaped."""
        if not stories:
            return f"This is a test message from Rarebird's project {self.project}."
        if is_digest:
            return f"{format_count(len(stories), 'new story', 'new stories')} in {self.project}"
        story = stories[0]
        return _format_excerpt(f"{story.scenario}: {story.entity}" if story.entity else story.scenario, 100)

    def format_body(self, stories: Sequence[Story], is_digest: bool, max_length: int) -> str:
        """Return the first of `stories` that fit in `max_length` characters, and the count of the others."""
        heading = (
            [self.markup.escape(self.format_title(stories, is_digest))] if is_digest or not stories else []
        )

        def join_paragraphs(paragraphs: list[str]) -> str:
            omitted_count = len(stories) - len(paragraphs)
            footer = [self._format_footer(omitted_count)] if omitted_count else []
            return "\n\n".join([*heading, *paragraphs, *footer])

        for excerpt_length in _EXCERPT_LENGTHS:
            paragraphs = [self._format_story(story, excerpt_length) for story in stories[:MAX_STORIES]]
            if len(join_paragraphs(paragraphs)) <= max_length:
                break
        while len(paragraphs) > 1 and len(join_paragraphs(paragraphs)) > max_length:
            paragraphs.pop()
        return join_paragraphs(paragraphs)

    def build_story_url(self, story: Story) -> str | None:
        """Return the URL of `story` in the workbench, if the workbench's is known."""
        return (alerts_url := self._build_alerts_url()) and f"{alerts_url}?story={story.id}"

    def _build_alerts_url(self) -> str | None:
        base_url = self.workbench_url
        return base_url and f"{base_url.rstrip('/')}/projects/{quote(self.project, safe='')}/alerts"

    def _format_footer(self, omitted_count: int) -> str:
        url = self._build_alerts_url()
        link = self.markup.format_link("All stories", url) if url else "See: rarebird alerts stories"
        return f"And {omitted_count:,} more. {link}"

    def _format_story(self, story: Story, excerpt_length: int) -> str:
        lead = story.lead
        details = [
            f"story {story.id}",
            f"score {lead.score:.2f}",
            "certified" if lead.certified else "uncertified",
        ]
        if story.alerts > 1:
            details.append(f"{story.alerts:,} posts")
        author = f"{_format_excerpt(lead.author, 50)}: " if lead.author else ""
        lines = [
            f"{self.format_title([story], is_digest=False)} ({', '.join(details)})",
            author + _format_excerpt(lead.text, excerpt_length),
        ]
        if story.counterparts:
            lines.append(f"With: {_format_excerpt(', '.join(story.counterparts), 100)}")
        urls = {"Post": build_post_url(lead), "Story": self.build_story_url(story)}
        links = [self.markup.format_link(label, url) for label, url in urls.items() if url]
        return self.markup.line_break.join([*map(self.markup.escape, lines), *links])


def _format_excerpt(text: str, max_length: int) -> str:
    """Return `text` truncated, on one line and without links, so that it cannot spoof a message line."""
    text = " ".join(_TEXT_LINK.sub(" ", _BIDI_AND_CONTROL_CHARACTERS.sub(" ", unescape_html(text))).split())
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"
