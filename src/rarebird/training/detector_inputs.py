"""Converts `Detector`'s arguments, which are files, DataFrames or values, to rules, functions and shards."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from rarebird.errors import InvalidInput
from rarebird.posts.corpus import POSTS_PER_SHARD
from rarebird.posts.inputs import PostsInput, is_file, open_input
from rarebird.posts.post import Post
from rarebird.review import Review
from rarebird.rules.labeling_functions import LabelingFunction, LabelingFunctions
from rarebird.rules.rule import Rule
from rarebird.rules.sheet import validate_rules
from rarebird.rules.sheet_file import read_sheet


def load_values[T](source: Any, value_type: type[T], parse_file: Callable[[bytes, str], list[T]]) -> list[T]:
    """Convert `source` to a list. It is a file, a DataFrame, or one or more instances of `value_type`."""
    if not is_file(source):
        values = list(source) if isinstance(source, Iterable) else [source]
        if not all(isinstance(value, value_type) for value in values):
            raise InvalidInput(f"Pass a file, a DataFrame or `{value_type.__name__}` values.")
        return values
    with open_input(source) as (file, name):
        return parse_file(file.read(), name)


def split_rules(source: Any) -> tuple[list[Rule], list[LabelingFunction]]:
    """Return the validated sheet rules and the labeling functions in `Detector`'s `rules` argument."""
    rules: list[Rule] = []
    functions: list[LabelingFunction] = []
    for item in source if isinstance(source, Iterable) and not is_file(source) else [source]:
        if isinstance(item, LabelingFunction):
            functions.append(item)
        elif callable(item):
            raise InvalidInput(f"`rules` has {item!r}. Decorate it with Snorkel's `@labeling_function()`.")
        else:
            rules += load_values(item, Rule, read_sheet)
    return validate_rules(rules) if rules else [], functions


def iter_shards(
    posts: PostsInput, functions: LabelingFunctions, reviews: Sequence[Review] = ()
) -> Iterator[list[Post]]:
    """Yield lists of up to `POSTS_PER_SHARD` posts, with the votes of `functions`.

    The post of a training review is appended if it is missing from `posts` and the review has its text.
    """

    def iter_posts() -> Iterator[Post]:
        unmatched_reviews = {review.id: review for review in reviews if review.text and not review.draw}
        for post in functions.iter_posts(posts):
            unmatched_reviews.pop(post.id, None)
            yield post
        yield from functions.iter_posts([review.to_post() for review in unmatched_reviews.values()])

    post_iterator = iter_posts()
    return iter(lambda: list(islice(post_iterator, POSTS_PER_SHARD)), [])
