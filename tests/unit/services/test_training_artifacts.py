import numpy as np
import pytest

from rarebird.options import Options
from rarebird.posts.candidates import Candidates
from rarebird.posts.entity import Entity
from rarebird.posts.mentions import MentionFinder
from rarebird.posts.post import Post
from rarebird.training.sampling import TrainingSample
from rarebird_runtime import training_artifacts
from rarebird_runtime.artifacts import ArtifactStore
from rarebird_runtime.cache import LRUCache

POSTS = [Post("erased", "Zorvex gains a lot; Quorvan falls", "wren"), Post("kept", "Quorvan buys a rival")]
CANDIDATES = Candidates.from_posts(POSTS, MentionFinder([Entity("Zorvex"), Entity("Quorvan")]))
SAMPLE = TrainingSample([], True, Options(), CANDIDATES, np.ones(3), 2, {}, [], {})


@pytest.fixture
def store(tmp_path, monkeypatch):
    artifact_store = ArtifactStore(str(tmp_path))
    monkeypatch.setattr(training_artifacts, "get_artifact_store", lambda: artifact_store)
    monkeypatch.setattr(training_artifacts, "_training_sets", LRUCache(1))
    return artifact_store


@pytest.mark.parametrize("latest_text", [None, "Zorvex loses a lot"], ids=["deleted", "edited"])
def test_erasing_a_post_with_two_passages_preserves_the_embeddings_of_later_rows(store, latest_text):
    assert CANDIDATES.passages.index_by_row.tolist() == [0, 1, 2]
    store.compute_if_missing("sample", lambda: SAMPLE)
    store.compute_if_missing(
        "embeddings", lambda: training_artifacts.Embeddings(np.eye(3), CANDIDATES.passages.index_by_row)
    )

    training_artifacts.erase_posts("sample", {"erased": latest_text, "kept": POSTS[1].text})
    assert not any(word in store.read("sample") for word in (b"gains", b"wren"))
    training_set = training_artifacts.load_training_set("sample", "embeddings")
    assert training_set.sample.candidates.posts == [Post("erased", ""), POSTS[1]]
    assert training_set.inputs.embeddings[2].tolist() == [0, 0, 1]


def test_a_sample_is_reused_only_until_a_post_is_erased_from_it(store):
    keys = []
    for text in (POSTS[0].text, "an edit", "another edit", POSTS[0].text):
        keys.append(
            store.compute_if_missing(
                training_artifacts.build_sample_key("p", "the same inputs"), lambda: SAMPLE
            )
        )
        assert store.load(keys[-1], TrainingSample).candidates.posts == POSTS
        training_artifacts.erase_posts(keys[-1], {"erased": text})
    assert keys[0] == keys[1]
    assert len(set(keys)) == 3
