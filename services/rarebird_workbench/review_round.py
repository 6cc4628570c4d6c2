"""The queue and the undo history of one review round. Every method blocks on the gateway."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from rarebird.client import Client
from rarebird.review import Label, Review
from rarebird.schemas.releases import Audit, AuditState, RecallAudit, ReviewItem, ScenarioRelease

TRAINING_ROUND_SIZE = 25
# Small, so that the precision audit's next draws follow its latest answers.
_DRAW_BATCH_SIZE = 5


class RoundKind(StrEnum):
    """The value of the review page's `round` parameter."""

    TRAINING = ""
    DISAGREEMENTS = "disagreements"
    """Training reviews of the candidates on which the teacher contradicts the rules."""
    AUDIT = "audit"
    RECALL = "recall"

    @property
    def is_audit(self) -> bool:
        """Whether its items are random draws, whose reviews measure a release and do not train one."""
        return self in (RoundKind.AUDIT, RoundKind.RECALL)


@dataclass(frozen=True)
class RoundState:
    """`item` is the next one to review. `scenario` is set in both kinds of audit."""

    item: ReviewItem | None
    answered_count: int
    size: int | None = None
    scenario: ScenarioRelease | None = None
    audit: Audit | None = None
    recall_audit: RecallAudit | None = None


def format_current_time() -> str:
    """Return the time as an ISO 8601 timestamp in UTC, which sorts as text."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class ReviewRound:
    """A round of `kind`. `reviewer` is None for a key that cannot answer.

    With `resumed_since`, the history starts with the reviewer's stored reviews from that time on, so that a
    page reload loses neither the progress nor Undo.
    """

    def __init__(
        self,
        client: Client,
        scenario: str,
        kind: RoundKind,
        release: int,
        reviewer: str | None,
        resumed_since: str | None,
    ) -> None:
        self._client, self.scenario, self.kind, self._release = client, scenario, kind, release
        self._reviewer, self._resumed_since = reviewer, resumed_since
        self._pending_items: list[ReviewItem] = []
        self._needs_training_items = True
        self.history: list[tuple[ReviewItem, Review]] = []
        self.reasons: dict[str, str] = {}
        """By post id, how the teacher contradicts the rules."""

    def _restore_history(self, since: str) -> None:
        self.history = [
            (ReviewItem(review.id, review.entity, review.scenario, review.text, [], review.draw), review)
            for review in self._client.list_reviews(self.scenario)
            if review.text
            and review.reviewer == self._reviewer
            and (review.reviewed_at or "") >= since
            and bool(review.draw) == self.kind.is_audit
        ]

    def load_state(self) -> RoundState:
        """Return the round's state, first fetching a batch of items if one is needed."""
        client, audit, recall_audit = self._client, None, None
        if self._resumed_since:
            self._restore_history(self._resumed_since)
            self._resumed_since = None
        if not self.kind.is_audit:
            if self._needs_training_items and (count := TRAINING_ROUND_SIZE - len(self.history)) > 0:
                self._pending_items = self._select_training_items(count)
            self._needs_training_items = False
            size = len(self.history) + len(self._pending_items)
            return RoundState(next(iter(self._pending_items), None), len(self.history), size)
        # A request for draws would start an audit, which is left to the user.
        if self.kind == RoundKind.AUDIT:
            audit = client.get_audit(self.scenario, self._release)
            answered_count = audit.answered
            is_running = audit.state != AuditState.PLANNED and not (audit.stopped or audit.waiting)
        else:
            recall_audit = client.get_recall_audit(self.scenario, self._release)
            answered_count, is_running = recall_audit.answered, not recall_audit.needs_sample
        if not is_running:
            self._pending_items = []
        elif self._reviewer and not self._pending_items:
            self._fetch_draws()
        scenarios = {item.gate.scenario: item for item in client.get_release(self._release).scenarios}
        item = next(iter(self._pending_items), None)
        return RoundState(item, answered_count, None, scenarios[self.scenario], audit, recall_audit)

    def _select_training_items(self, count: int) -> list[ReviewItem]:
        if self.kind == RoundKind.TRAINING:
            return self._client.select_next_reviews(self.scenario, count)
        # A skip settles nothing, so the selector returns the skipped posts again.
        answered_ids = {item.id for item, _ in self.history}
        posts = self._client.list_teacher_conflicts(self.scenario, count + len(answered_ids))
        self.reasons = {post.id: post.reason for post in posts}
        return [
            ReviewItem(post.id, post.entity, self.scenario, post.text, post.entity_spans)
            for post in posts
            if post.id not in answered_ids
        ][:count]

    def _fetch_draws(self) -> None:
        self._pending_items = self._client.select_next_reviews(
            self.scenario,
            _DRAW_BATCH_SIZE,
            self.kind == RoundKind.AUDIT,
            self._release,
            self.kind == RoundKind.RECALL,
        )

    def save_review(self, item: ReviewItem, label: Label) -> None:
        """Save `label` for `item`, and move the item to the history."""
        review = Review(
            item.id,
            item.scenario,
            label,
            item.entity,
            item.draw,
            self._reviewer,
            format_current_time(),
            item.text,
        )
        self._client.save_reviews([review])
        self._pending_items = [other for other in self._pending_items if other != item]
        self.history.append((item, review))

    def undo_review(self) -> None:
        """Withdraw the last review, and put its item back at the front of the queue."""
        self._client.withdraw_review(self.history[-1][1])
        self._pending_items.insert(0, self.history.pop()[0])

    def start(self) -> None:
        """Start or resume the audit, or begin another training round."""
        if self.kind == RoundKind.AUDIT:
            self._client.start_audit(self.scenario, self._release)
        elif self.kind == RoundKind.RECALL:
            self._fetch_draws()
        else:
            self._pending_items, self.history, self._needs_training_items = [], [], True
