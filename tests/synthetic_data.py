"""Synthetic posts with two rare scenarios, for training tests. A post's id starts with its category."""

import random
import zlib

import numpy as np
from scipy import sparse

from rarebird.labeling.corpus import Corpus
from rarebird.options import Options
from rarebird.posts.corpus import Shard
from rarebird.posts.post import Post
from rarebird.rules.generator import LFGenerator
from rarebird.rules.lf import LF, ONCE, LFRole
from rarebird.rules.rule import Rule
from rarebird.rules.votes import Votes
from rarebird.training.sampling import draw_sample
from rarebird.training.training_set import TrainingSet

BUYS_RULE = Rule("Deal", "Anchor", 1, "buys")
RULES = [
    BUYS_RULE,
    Rule("Deal", "Anchor", 1, "acquires"),
    Rule("Deal", "Anchor", 1, "merges"),
    Rule("Deal", "Supporter", 1, "billion|million"),
    Rule("Deal", "Opposer", -1, "tickets"),
    Rule("Launch", "Anchor", 1, "unveils"),
    Rule("Launch", "Anchor", 1, "debuts"),
    Rule("Launch", "Supporter", 1, "new"),
]
_FILLER_WORDS = [a + b + c for a in "bcdfghklmprst" for b in ("ab", "ef", "ig", "op", "ut") for c in "aeiouy"]
# By category: its fraction of the posts, its verbs, and its context words.
_CATEGORIES = {
    "deal": (0.02, "buys acquires merges snaps", "firm group rival maker deal stake billion million"),
    "launch": (0.015, "unveils debuts", "studio gadget new preorder model phone"),
    "shopping": (0.01, "buys", "tickets tickets mum shoes cake gig"),
    "chatter": (0.955, "likes sees misses", "rain coffee traffic again morning sleepy"),
}


def make_posts(seed, count=6000):
    rng, posts = random.Random(seed), []
    fractions = [fraction for fraction, _, _ in _CATEGORIES.values()]
    for index, category in enumerate(rng.choices(list(_CATEGORIES), fractions, k=count)):
        verbs, context_words = (words.split() for words in _CATEGORIES[category][1:])
        first_word, *other_words = rng.sample(context_words, 4)
        text = " ".join([first_word, rng.choice(verbs), *other_words, *rng.sample(_FILLER_WORDS, 3)])
        posts.append(Post(f"{category} {index}", text))
    return posts


def encode_texts(texts):
    """A fake sentence encoder: normalized counts of words hashed into 32 dimensions."""
    counts = [
        np.bincount([zlib.crc32(word.encode()) % 32 for word in text.split()], minlength=32) for text in texts
    ]
    vectors = np.reshape(counts, (-1, 32))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)


def make_sample(posts, rules=RULES, reviews=()):
    return draw_sample(Corpus([Shard.from_posts(posts)]).apply_rules(LFGenerator(rules)), reviews, Options())


def make_training_set(posts, rules=RULES):
    sample = make_sample(posts, rules)
    return TrainingSet(sample, encode_texts(sample.candidates.passages.texts))


def make_votes(hits, polarities):
    """Return votes with one anchor LF for each column of `hits`."""
    lfs = [
        LF(Rule("S", "Anchor", polarity, f"w{index}"), ONCE, LFRole.ANCHOR, polarity)
        for index, polarity in enumerate(polarities)
    ]
    return Votes(sparse.csr_array(np.array(hits, dtype=np.int8) * np.int8(polarities)), lfs)
