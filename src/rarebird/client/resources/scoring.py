"""Client methods for prediction and ingestion."""

from collections.abc import Iterable, Iterator

from rarebird.client.resources.base import ProjectConnection
from rarebird.client.streaming import BatchResponse, send_batches
from rarebird.posts.inputs import PostsInput, iter_batches, raise_if_rejected
from rarebird.schemas.results import Result


class ScoringMethods(ProjectConnection):
    """The part of `Client` for prediction and ingestion."""

    def predict_batches(
        self,
        posts: PostsInput,
        scores: bool = False,
        release: int | None = None,
        **columns: str | None,
    ) -> Iterator[BatchResponse]:
        """Stream `predict` per batch, with rejected lines. `columns` are as in `import_posts`."""
        query: dict[str, object] = {"scores": scores, "release": release}
        return send_batches(
            self._transport,
            f"{self._project_path}/predict",
            query,
            iter_batches(posts, **columns),
            concurrency=3,
        )

    def ingest_batches(
        self, posts: PostsInput, notify: bool = False, **columns: str | None
    ) -> Iterator[BatchResponse]:
        """Stream `ingest` per batch, with rejected lines. `columns` are as in `import_posts`."""
        # One request at a time, so that edits and stories follow the order of the posts.
        return send_batches(
            self._transport,
            f"{self._project_path}/ingest",
            {"notify": notify},
            iter_batches(posts, **columns),
            concurrency=1,
        )

    def predict(self, posts: PostsInput, scores: bool = False, release: int | None = None) -> list[Result]:
        """Return alerts (all scored candidates with `scores`), storing nothing. Raise on an invalid line."""
        return _collect_results(self.predict_batches(posts, scores, release))

    def ingest(self, posts: PostsInput, notify: bool = False) -> list[Result]:
        """Store alerts and return the new ones. Raise on an invalid line, after storing the rest."""
        return _collect_results(self.ingest_batches(posts, notify))


def _collect_results(responses: Iterable[BatchResponse]) -> list[Result]:
    responses = list(responses)
    raise_if_rejected([line for response in responses for line in response.rejected_lines])
    return [result for response in responses for result in response.results]
