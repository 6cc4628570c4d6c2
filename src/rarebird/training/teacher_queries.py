"""Asks a teacher about candidates, once for each description and text."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import batched

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.errors import InvalidInput
from rarebird.models.teachers import LocalTeacher, TeacherFailure, TeacherFunction
from rarebird.posts.candidates import Candidates
from rarebird.posts.deduplication import compute_text_key
from rarebird.posts.names import shorten_name
from rarebird.rules.rule import ENTITY_PLACEHOLDER, Rule
from rarebird.schemas.releases import TeacherAnswer
from rarebird.training.hyperparameters import PARAMETERS

_BATCH_SIZE = 8


def format_description(description: str, entity: str | None) -> str:
    """Return the sentence that the teacher is asked about `entity`.

    >>> format_description("{entity} is buying a company.", "Acme, Inc.")
    'Acme is buying a company.'
    >>> format_description("A company is hiring.", "Acme")
    'A company is hiring. This is about Acme.'
    """
    if entity is not None and ENTITY_PLACEHOLDER not in description:
        description = f"{description} This is about {ENTITY_PLACEHOLDER}."
    return description.replace(ENTITY_PLACEHOLDER, "someone" if entity is None else shorten_name(entity))


class CachingTeacher:
    """Wraps `teacher`, whose `name` is part of every cache key. `budget` is its answers per scenario.

    `cached_answers` are from earlier trainings. `on_answers` receives each batch of new ones, also those that
    arrived before a failure.
    """

    def __init__(
        self,
        teacher: TeacherFunction,
        name: str,
        budget: int,
        cached_answers: Iterable[TeacherAnswer] = (),
        on_answers: Callable[[list[TeacherAnswer]], object] = lambda _: None,
    ) -> None:
        self.budget = budget
        self.trust = (
            PARAMETERS.local_teacher_trust if isinstance(teacher, LocalTeacher) else PARAMETERS.teacher_trust
        )
        self._teacher, self._name, self._on_answers = teacher, name, on_answers
        self._probabilities = {answer.key: answer.probability for answer in cached_answers}

    def label_rows(self, candidates: Candidates, rows: Ints, descriptions: Sequence[Rule]) -> Floats:
        """Return, for each of `rows`, `max(P(positive description)) * prod(1 - P(negative description))`."""
        probabilities = np.array([self._ask_description(candidates, rows, rule) for rule in descriptions])
        is_positive = np.array([rule.polarity > 0 for rule in descriptions])
        return np.asarray(
            probabilities[is_positive].max(axis=0) * (1 - probabilities[~is_positive]).prod(axis=0)
        )

    def _ask_description(self, candidates: Candidates, rows: Ints, rule: Rule) -> list[float]:
        keys, questions = [], {}
        for row in rows.tolist():
            post, excerpt = candidates.posts[candidates.post[row]], candidates.excerpts.get(row)
            text = excerpt.text if excerpt else post.text
            description = format_description(rule.pattern, candidates.entities[row])
            keys.append(key := compute_text_key(f"{self._name}\0{description}\0{text}"))
            if key not in self._probabilities:
                questions[key] = post.id, text, description
        # Texts of similar length need less padding.
        new_keys = sorted(questions, key=lambda key: len(questions[key][1]))
        for batch in batched(new_keys, _BATCH_SIZE, strict=False):
            ids, texts, descriptions = zip(*(questions[key] for key in batch), strict=True)
            try:
                probabilities = _validate_probabilities(
                    self._teacher(list(texts), list(descriptions)), len(batch)
                )
            except TeacherFailure as failure:
                self._save_answers(ids, batch, failure.probabilities)
                raise
            self._save_answers(ids, batch, probabilities)
        return [self._probabilities[key] for key in keys]

    def _save_answers(self, ids: Sequence[str], keys: Sequence[int], probabilities: Sequence[float]) -> None:
        answers = [
            TeacherAnswer(id, key, probability)
            for id, key, probability in zip(ids, keys, probabilities, strict=False)
            if not math.isnan(probability)
        ]
        self._probabilities |= {answer.key: answer.probability for answer in answers}
        self._on_answers(answers)


def _validate_probabilities(values: Sequence[float], expected_count: int) -> list[float]:
    try:
        probabilities = [float(value) for value in values]
    except TypeError, ValueError:
        probabilities = []
    if len(probabilities) != expected_count or not all(0 <= value <= 1 for value in probabilities):
        raise InvalidInput(
            f"The teacher returned {str(values)[:80]} for {expected_count} texts. "
            "Return one probability from 0 to 1 for each text."
        )
    return probabilities
