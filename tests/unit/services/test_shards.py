import io

import polars

from rarebird import archive
from rarebird.posts.corpus import Shard
from rarebird.posts.post import Post
from rarebird.schemas.projects import ShardRef
from rarebird_runtime import shards
from rarebird_runtime.artifacts import ArtifactStore


def test_the_dedup_keys_of_an_earlier_normaliser_are_recomputed(tmp_path, monkeypatch):
    store = ArtifactStore(str(tmp_path))
    monkeypatch.setattr(shards, "get_artifact_store", lambda: store)
    posts = [Post(path, f"Acme buys Bolt example.com/{path}") for path in "ab"]
    frame = shards.read_frame(shards.write_shard("p", posts), *Post.__struct_fields__)
    frame.with_columns(key=polars.Series([1, 2])).write_parquet(parquet := io.BytesIO())
    key = store.write_content_addressed("old", archive.pack({"posts.parquet": parquet.getvalue()}))
    (expected_key,) = set(Shard.from_posts(posts).dedup_keys.tolist())
    assert shards.load_shard(ShardRef(key, 2), 2).dedup_keys.tolist() == [expected_key] * 2
