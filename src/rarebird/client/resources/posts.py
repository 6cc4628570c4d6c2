"""Client methods for the corpus."""

from collections.abc import Sequence

from rarebird.client.resources.base import ProjectConnection
from rarebird.posts.inputs import PostsInput, to_file
from rarebird.schemas.projects import ImportReport


class PostMethods(ProjectConnection):
    """The part of `Client` for the corpus."""

    def import_posts(
        self,
        posts: PostsInput,
        text_column: str | None = None,
        id_column: str | None = None,
        date_order: str | None = None,
    ) -> ImportReport:
        """Add `posts` to the corpus. `text_column` and `id_column` override column detection.

        `date_order` is `day-first` or `month-first`, for a file in which no date shows the order.
        """
        return self._upload_file(
            "/posts", to_file(posts), text_column=text_column, id_column=id_column, date_order=date_order
        )

    def delete_posts(self, ids: Sequence[str]) -> ImportReport:
        """Permanently remove the posts with `ids` from the corpus, the audit pool and the alerts."""
        return self._request("POST", f"{self._project_path}/posts/delete", ImportReport, {"ids": ids})
