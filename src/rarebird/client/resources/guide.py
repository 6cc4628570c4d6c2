"""Client methods for search by meaning and guided rule writing."""

from collections.abc import Sequence

from rarebird.client.resources.base import ProjectConnection
from rarebird.rules.schemas import Suggestion
from rarebird.schemas.selection import Query, SearchHit, Strategy


class GuideMethods(ProjectConnection):
    """The part of `Client` for search by meaning and guided rule writing."""

    def search_posts(self, sentence: str, n: int = 10) -> list[SearchHit]:
        """Return up to `n` posts of the corpus and recent traffic, nearest in meaning to `sentence` first."""
        body = {"sentence": sentence, "n": n}
        return self._request("POST", f"{self._project_path}/posts/search", list[SearchHit], body)

    def suggest_rules(
        self,
        scenario: str,
        n: int = 10,
        post: str | None = None,
        search: str = "",
        examples: Sequence[str] = (),
    ) -> list[Suggestion]:
        """Return up to `n` new rules, optionally for a `post` id, a `search` pattern or `examples`."""
        body = {"scenario": scenario, "n": n, "post": post, "search": search, "examples": examples}
        return self._request("POST", f"{self._project_path}/rules/suggest", list[Suggestion], body)

    def list_teacher_conflicts(self, scenario: str, n: int = 25) -> list[Query]:
        """Return up to `n` unreviewed posts on which the newest release's teacher contradicts the rules."""
        return self._request(
            "GET", f"{self._project_path}/rules/conflicts", list[Query], scenario=scenario, n=n
        )

    def select_next_posts(
        self,
        scenario: str,
        n: int = 1,
        strategy: Strategy = Strategy.DEFAULT,
        search: str = "",
        examples: Sequence[str] = (),
        related: int = 1,
        seed: int | None = None,
    ) -> list[Query]:
        """Return up to `n` groups of `related` posts to write rules for, all new to this API key."""
        body = {"scenario": scenario, "n": n, "strategy": strategy, "related": related, "seed": seed}
        return self._request(
            "POST", f"{self._project_path}/next", list[Query], body | {"search": search, "examples": examples}
        )
