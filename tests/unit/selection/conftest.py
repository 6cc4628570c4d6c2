import re
import zlib
from functools import cache

import numpy as np
import pytest

from benchmarks.simulation.rule_writing import RuleWritingSimulator
from rarebird.labeling.corpus import Corpus
from rarebird.posts.corpus import Shard
from rarebird.posts.post import Post

FILLER_WORDS = [
    f"{prefix}{letter}"
    for prefix in ("bo", "ka", "mi", "zu", "te", "ra", "lo", "pe")
    for letter in "bdfgklmnprstvz"
]
BUSINESS_WORDS = (
    "billion stake shareholders rival agreement bid board premium regulator cash offer unit assets talks "
    "investors approval terms holding capital group value sources closing merger"
)
CASUAL_WORDS = "my lunch today tea taste dog sleepy weekend movie rain"
POST_CATEGORIES = {
    # Id prefix: (post count, keyword in every post, topic words that each post samples from).
    "deal": (80, "acquires", BUSINESS_WORDS),
    "missed": (40, "buyout", BUSINESS_WORDS),
    "missedplural": (16, "buyouts", BUSINESS_WORDS),
    "missedother": (40, "takeover", BUSINESS_WORDS),
    "false": (30, "acquires", CASUAL_WORDS),
    "chat": (6000, "", CASUAL_WORDS),
}
SYNONYMS = {"buyout": "acquires", "takeover": "acquires", "firm": "company"}


def encode_synonyms(texts):
    """A fake static encoder. Each word has a random vector, which it shares with its `SYNONYMS`."""
    vectors = np.zeros((len(texts), 256), dtype=np.float32)
    for row, text in enumerate(texts):
        for word in re.findall(r"\w+", text.lower()):
            vectors[row] += get_word_vector(SYNONYMS.get(word, word))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)


@cache
def get_word_vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=256)


@pytest.fixture(scope="session")
def deals():
    """A rare scenario. `acquires` matches the `deal` and `false` posts, but not the `missed*` posts."""
    rng, posts = np.random.default_rng(0), []
    for category, (post_count, keyword, topic_words) in POST_CATEGORIES.items():
        for index in range(post_count):
            words = [
                keyword,
                *(word for word in topic_words.split() if rng.random() < 0.25),
                *rng.choice(FILLER_WORDS, 5),
            ]
            posts.append(Post(f"{category}-{index}", " ".join(rng.permutation(words))))
    return RuleWritingSimulator(Corpus([Shard.from_posts(posts)]))


@pytest.fixture(scope="session")
def opinions():
    """A balanced scenario. Ids start with `good` or `bad`."""
    rng, posts = np.random.default_rng(0), []
    for category, topic_words in {
        "good": "great lovely superb sturdy",
        "bad": "awful broken flimsy useless",
    }.items():
        for index in range(400):
            words = [
                *(word for word in topic_words.split() if rng.random() < 0.4),
                *rng.choice(FILLER_WORDS, 5),
            ]
            posts.append(Post(f"{category}-{index}", " ".join(rng.permutation(words))))
    return RuleWritingSimulator(Corpus([Shard.from_posts(posts)]))
