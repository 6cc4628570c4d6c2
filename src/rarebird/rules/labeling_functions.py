"""Applies Snorkel labeling functions to the rows of the user's input, and converts their classes to rules."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, Protocol, runtime_checkable

import msgspec
import numpy as np

from rarebird.errors import InvalidInput, NotReady, TooLarge
from rarebird.posts.inputs import PostsInput, is_file, iter_batches, raise_if_rejected
from rarebird.posts.post import Post
from rarebird.rules.function_votes import VotedPost, build_function_rules, get_scenario_by_class
from rarebird.rules.rule import ALL, Rule
from rarebird.rules.sheet import MAX_SCENARIO_CHARACTERS, MAX_SCENARIOS
from rarebird.rules.templates import ABSTAIN
from rarebird.schemas.projects import resolve_scenario_name

ClassNames = Sequence[str] | Mapping[int, str]
"""The scenario name of each class, by index or by key."""


@runtime_checkable
class LabelingFunction(Protocol):
    """Snorkel's `LabelingFunction`, whose call runs its preprocessors and passes its resources."""

    name: str

    def __call__(self, row: Any, /) -> int:
        """Return a class, or -1 to abstain."""


class LabelingFunctions:
    """A set of `functions`. Each class is a scenario, named by `classes` or else by its number."""

    def __init__(self, functions: Sequence[LabelingFunction], classes: ClassNames | None = None) -> None:
        self._functions, self.names = functions, [function.name for function in functions]
        if duplicates := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InvalidInput(f"Several labeling functions are named `{duplicates[0]}`. Rename one.")
        if classes is not None and not functions:
            raise InvalidInput("`classes` names the classes of labeling functions, but `rules` has none.")
        self.classes = None if classes is None else _validate_classes(classes)

    def __bool__(self) -> bool:
        return bool(self._functions)

    def check_names(self, expected_names: Sequence[str]) -> None:
        """Raise `InvalidInput` unless the functions have exactly the `expected_names` of a saved detector."""
        if missing_names := sorted({*expected_names} - {*self.names}):
            raise InvalidInput(
                "A saved detector contains no code. Pass its labeling functions as `functions`; "
                f"missing: {', '.join(missing_names)}."
            )
        if extra_names := sorted({*self.names} - {*expected_names}):
            raise InvalidInput(
                f"The detector was not trained with these `functions`: {', '.join(extra_names)}."
            )

    def iter_posts(self, posts: PostsInput) -> Iterator[Post]:
        """Yield each valid post, with its votes if there are functions. Raises `InvalidInput` otherwise.

        A function receives a `pandas.Series`, as from `PandasLFApplier`. It has the columns of the post's
        DataFrame row or the keys of its dict, and any field of `Post` that those lack.
        """
        source: Any = posts
        rows: Any = None
        if self and hasattr(type(posts), "columns"):
            rows = source.lazy().collect().to_dicts() if hasattr(type(source), "lazy") else source
        elif self and not is_file(posts):
            is_iterable = isinstance(source, Iterable) and not isinstance(source, dict)
            rows = source = list(source) if is_iterable else [source]
        for batch in iter_batches(source):
            raise_if_rejected(batch.rejected)
            if self:
                row_indices = [line_number - 1 for line_number in batch.line_numbers]
                batch_rows = _iter_rows(batch.posts, rows, row_indices)
                yield from map(self._vote_on_post, batch.posts, batch_rows, strict=True)
            else:
                yield from batch.posts

    def build_rules(self, posts: Iterable[Post], sheet_scenarios: Sequence[str]) -> list[Rule]:
        """Return the rules of every function and class, given the training `posts` from `iter_posts`.

        A class whose name is one of `sheet_scenarios`, in any case, joins that scenario.
        """
        if not self:
            return []
        scenario_by_class = self.classes or {
            label: str(label) for label in sorted({label for _, label in _collect_votes(posts)})
        }
        if len(scenario_by_class) > MAX_SCENARIOS:
            raise TooLarge(f"There are {len(scenario_by_class):,} classes, and the limit is {MAX_SCENARIOS}.")
        if not (scenario_by_class or sheet_scenarios):
            raise NotReady(
                "Every labeling function returned -1 for every post. Broaden one, or pass more posts."
            )
        return build_function_rules(
            self.names,
            {
                label: resolve_scenario_name(name, sheet_scenarios)
                for label, name in scenario_by_class.items()
            },
        )

    def _vote_on_post(self, post: Post, row: Any) -> VotedPost:
        votes = {}
        for function in self._functions:
            try:
                label: Any = function(row)
            except Exception as error:
                raise InvalidInput(
                    f"The labeling function `{function.name}` raised {error!r} for the post `{post.id}`, "
                    f"whose columns are: {', '.join(map(str, row.index))}."
                ) from error
            if not (
                isinstance(label, Real | np.bool) and float(label).is_integer() and float(label) >= ABSTAIN
            ):
                raise InvalidInput(
                    f"The labeling function `{function.name}` returned {label!r} for the post `{post.id}`. "
                    "Return a class from 0 up, or -1 to abstain."
                )
            if label != ABSTAIN:
                if self.classes and label not in self.classes:
                    raise InvalidInput(
                        f"The labeling function `{function.name}` returned class {label}. "
                        "Add it to `classes`."
                    )
                votes[function.name] = int(float(label))
        return VotedPost(*(getattr(post, name) for name in Post.__struct_fields__), votes=votes)


def warn_about_untrained_classes(
    posts: Sequence[Post], rules: Sequence[Rule], scenarios: Sequence[str]
) -> None:
    """Warn about each function that votes on `posts` for a class that is none of the trained `scenarios`."""
    labels = {label for label, scenario in get_scenario_by_class(rules).items() if scenario in scenarios}
    for name, label in sorted(_collect_votes(posts)):
        if label not in labels:
            warnings.warn(
                f"The labeling function `{name}` returned class {label}, which had no vote in training and "
                "cannot alert. Call `fit` with posts of that class.",
                stacklevel=4,
            )


def _collect_votes(posts: Iterable[Post]) -> set[tuple[str, int]]:
    return {vote for post in posts if isinstance(post, VotedPost) for vote in post.votes.items()}


def _validate_classes(classes: ClassNames) -> dict[int, str]:
    scenario_by_class = dict(classes) if isinstance(classes, Mapping) else dict(enumerate(classes))
    scenario_keys = {
        name.casefold()
        for label, name in scenario_by_class.items()
        if isinstance(label, int) and label >= 0
        if isinstance(name, str) and 0 < len(name) <= MAX_SCENARIO_CHARACTERS and name == name.strip()
    } - {ALL.casefold()}
    if isinstance(classes, str) or not scenario_keys or len(scenario_keys) < len(scenario_by_class):
        raise InvalidInput(
            f"`classes` is {classes!r}. Pass distinct scenario names other than `{ALL}`, of up to "
            f"{MAX_SCENARIO_CHARACTERS} characters, in class order or keyed by class."
        )
    return scenario_by_class


def _iter_rows(posts: Sequence[Post], rows: Any, row_indices: Sequence[int]) -> Iterator[Any]:
    """Yield each post's `pandas.Series`. `rows` is a pandas DataFrame, a list of values, or None."""
    import pandas as pd  # type: ignore[import-untyped]

    if isinstance(rows, pd.DataFrame):
        missing_columns = {
            name: pd.array([getattr(post, name) for post in posts], dtype=object)
            for name in Post.__struct_fields__
            if name not in rows.columns
        }
        yield from (
            row for _, row in rows.iloc[row_indices].astype(object).assign(**missing_columns).iterrows()
        )
        return
    for post, index in zip(posts, row_indices, strict=True):
        source_fields = rows[index] if rows and isinstance(rows[index], dict) else {}
        yield pd.Series(msgspec.structs.asdict(post) | source_fields, dtype=object)
