"""Online assignment of alerts to stories, within one scenario and entity. It uses no encoder."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from rarebird.monitoring.signatures import AlertAnalysis, Signature, has_same_arguments
from rarebird.monitoring.stages import Stage

_HOUR, _DAY = 3600, 24 * 3600

# Durations are in seconds of post time, and were set on the tuning half of benchmarks/stories.py.
STORY_WINDOW_SECONDS = 3 * _DAY
"""A story with no named principal accepts alerts until this long after its last one."""
COMMENT_WINDOW_SECONDS = 270 * _DAY
"""The same, for a comment on a story whose principal is named."""
MENTION_WINDOW_SECONDS = 30 * _DAY
"""The same, for a mention or a repeated rumour. A later one may be the only sign of a development."""
REPORT_WINDOW_SECONDS = 14 * _DAY
"""A statement this long after a story's first alert is a development, even if its stage is not new."""
MIN_DEVELOPMENT_SECONDS = 12 * _HOUR
"""Until this long after a story's first alert, another stage is taken for another wording."""

MAX_STORIES_PER_TERM = 4
"""The index has the newest stories of each term, which bounds the comparisons of an alert."""

MIN_WORD_SIMILARITY, MIN_DESCRIBED_SIMILARITY = 0.6, 0.2
"""The Jaccard similarity that joins two alerts with no principal, and two with one that is not a name."""

_MIN_REPOST_SIMILARITY = 0.8
_MAX_SIGNATURES = 8


@dataclass(eq=False)
class OpenStory:
    """The clustering state of a story. `first` and `last` are the Unix times of its earliest and latest post.

    It has several `signatures` after a manual merge. `stages` includes those of the story that it follows.
    """

    id: int
    first: float
    last: float
    signatures: list[Signature]
    stages: Stage
    notified: bool = False

    def compute_time_distance(self, posted_at: float) -> float:
        """Return the seconds between `posted_at` and the interval [first, last]."""
        return max(self.first - posted_at, posted_at - self.last, 0)

    def add_alert(self, alert: AlertAnalysis, posted_at: float) -> None:
        """Add `alert`, whether or not it matches."""
        self.first, self.last = min(self.first, posted_at), max(self.last, posted_at)
        self.stages |= get_implied_stages(alert.stage)
        for index, signature in enumerate(self.signatures):
            if _is_same_event(signature, alert.signature, 0):
                self.signatures[index] = signature.merge(alert.signature)
                return
        self.signatures = [*self.signatures, alert.signature][-_MAX_SIGNATURES:]


@dataclass
class StoryIndex:
    """An inverted index from keys to stories, oldest first. It may hold only the keys of one batch."""

    postings: dict[int, list[OpenStory]] = field(default_factory=dict)

    def assign_alert(self, alert: AlertAnalysis, posted_at: float, new_story_id: int) -> OpenStory:
        """Add `alert` to the story of its event, or to a new one with `new_story_id`. Return that story."""
        candidates = {story for key in alert.lookup_keys for story in self.postings.get(key, ())}
        story = _find_nearest_story(candidates, alert.signature, posted_at)
        if story is None or _is_development(story, alert, posted_at):
            # A mention presupposes the event, so whoever is notified of it needs no plain report.
            stages = Stage.REPORT if alert.stage is Stage.MENTION else Stage.COMMENT
            if story and story.compute_time_distance(posted_at) <= MENTION_WINDOW_SECONDS:
                stages |= story.stages
            story = OpenStory(new_story_id, posted_at, posted_at, [], stages)
        story.add_alert(alert, posted_at)
        self.add_postings(story, alert.index_keys)
        return story

    def add_postings(self, story: OpenStory, keys: Iterable[int]) -> None:
        """Index `story` under `keys`, evicting the oldest stories beyond `MAX_STORIES_PER_TERM`."""
        for key in keys:
            if story not in (stories := self.postings.get(key, [])):
                self.postings[key] = [*stories, story][-MAX_STORIES_PER_TERM:]


def _find_nearest_story(stories: Iterable[OpenStory], alert: Signature, posted_at: float) -> OpenStory | None:
    """Return the matching story that is nearest in time. A repost prefers the story of its original."""
    return min(
        (
            story
            for story in stories
            if any(
                _is_same_event(signature, alert, story.compute_time_distance(posted_at))
                for signature in story.signatures
            )
        ),
        key=lambda story: (
            not _is_repost(story, alert, posted_at),
            story.compute_time_distance(posted_at),
            -story.id,
        ),
        default=None,
    )


def _is_same_event(story: Signature, alert: Signature, time_distance: float) -> bool:
    if time_distance > COMMENT_WINDOW_SECONDS or (has_same := has_same_arguments(story, alert)) is False:
        return False
    if has_same and story.has_named_principal():
        return True
    if time_distance > STORY_WINDOW_SECONDS:
        return False
    if has_same and alert.has_named_principal():
        return True
    return story.compute_similarity(alert) >= (MIN_DESCRIBED_SIMILARITY if has_same else MIN_WORD_SIMILARITY)


def _is_repost(story: OpenStory, alert: Signature, posted_at: float) -> bool:
    return story.compute_time_distance(posted_at) <= STORY_WINDOW_SECONDS and any(
        signature.compute_similarity(alert) >= _MIN_REPOST_SIMILARITY for signature in story.signatures
    )


def get_implied_stages(stage: Stage) -> Stage:
    """Return `stage` with the earlier stages that are no news once it has been reported."""
    if stage <= Stage.RUMOUR:
        return stage & Stage.RUMOUR
    return stage | Stage.RUMOUR | Stage.REPORT | (Stage.CONFIRMATION if stage < Stage.TERMINATION else 0)


def _is_development(story: OpenStory, alert: AlertAnalysis, posted_at: float) -> bool:
    """Return whether `alert`, which has the arguments of `story`, is news that must notify again."""
    # Any statement implies `RUMOUR`. A story without it has only mentions and comments.
    if alert.stage is Stage.COMMENT and Stage.RUMOUR in story.stages:
        return False
    if alert.stage <= Stage.MENTION or (alert.stage is Stage.RUMOUR and Stage.RUMOUR in story.stages):
        return story.compute_time_distance(posted_at) > MENTION_WINDOW_SECONDS
    age = abs(posted_at - story.first)
    if alert.stage in story.stages:
        return age > REPORT_WINDOW_SECONDS
    is_decisive = alert.stage is Stage.TERMINATION or (
        alert.stage is Stage.CONFIRMATION and story.stages == Stage.RUMOUR
    )
    return is_decisive or age > MIN_DEVELOPMENT_SECONDS
