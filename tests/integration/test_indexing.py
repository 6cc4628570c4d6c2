"""The stored index of a large corpus: built in the background, reused, and erased with a deleted post."""

from contextlib import suppress

from rarebird.detector import Detector
from rarebird.posts.post import Post
from rarebird_runtime.index_stores import MIN_STORED_POSTS
from tests import sample
from tests.stack import Stack, wait_until
from tests.synthetic_data import RULES, make_posts

SECRET_POST = Post("secret", "firm buys zyxwvut")
POSTS, TEST_POSTS = [*make_posts(0, MIN_STORED_POSTS), SECRET_POST], make_posts(1, 1000)


def find_files_with_text(home):
    """Return the names of the artifacts that contain the text of `SECRET_POST`."""
    names = set()
    for path in home.glob("artifacts/projects/*/*/**/*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            names.update([path.name] if b"zyxwvut" in path.read_bytes() else [])
    return names


def test_the_worker_stores_an_index_that_services_use_until_a_post_is_deleted(tmp_path):
    def read_inodes():
        return {path: path.stat().st_ino for path in tmp_path.glob("artifacts/projects/*/indexes/*/*")}

    with Stack(tmp_path, upkeep_seconds=1) as stack, stack.create_client() as client:
        client.create_project()
        client.save_sheet(RULES)
        client.import_posts(POSTS)
        wait_until(lambda: "is indexed" in (tmp_path / "logs" / "labeler-worker.log").read_text(), 120)
        inodes, detector = read_inodes(), Detector(RULES, encoder="none").fit(POSTS)
        assert client.select_next_posts("Deal", 5, seed=0) == detector.guide(POSTS, "Deal").next(n=5)
        assert client.search_posts("zyxwvut")[0].id == SECRET_POST.id
        assert client.preview_pattern("buys", "Deal").new_hits == 0
        assert read_inodes() == inodes

        client.train()
        scores = sample.get_sorted_scores(client.predict(TEST_POSTS, scores=True))
        assert scores == sample.get_sorted_scores(detector.predict(TEST_POSTS, scores=True))
        assert client.select_next_posts("Deal")

        assert {"columns", "search", "terms"} <= find_files_with_text(tmp_path)
        client.delete_posts([SECRET_POST.id])
        assert client.search_posts("zyxwvut") == []
        wait_until(lambda: not find_files_with_text(tmp_path), 120)
