"""Maps the teacher's answers in a release's training sample to the rows of a current corpus."""

from collections.abc import Sequence

import numpy as np

from rarebird.arrays import Floats
from rarebird.rules.rule import Rule
from rarebird.selection.index import CorpusIndex
from rarebird.training.sampling import TrainingSample, get_descriptions


def align_teacher_answers(
    sample: TrainingSample,
    sample_answers: Floats | None,
    index: CorpusIndex,
    rules: Sequence[Rule],
    scenario: str,
) -> Floats | None:
    """Return the answer for each row of `index`, or NaN if its post was not asked about or was edited since.

    Return None if `sample_answers`, by row of `sample`, are about other descriptions than `rules` has.
    """
    asked_rules, current_rules = (
        set(get_descriptions(sheet, sample.options).get(scenario, ())) for sheet in (sample.rules, rules)
    )
    if sample_answers is None or asked_rules != current_rules:
        return None
    answers = np.full(len(index), np.nan)
    asked, current = sample.candidates, index.candidates
    answer_by_key = {
        (post.id, post.text, asked.entities[row]): sample_answers[row]
        for row in np.flatnonzero(~np.isnan(sample_answers)).tolist()
        for post in [asked.posts[asked.post[row]]]
    }
    for row in index.find_post_rows({post_id for post_id, _, _ in answer_by_key}).tolist():
        post = current.posts[current.post[row]]
        answers[row] = answer_by_key.get((post.id, post.text, current.entities[row]), np.nan)
    return answers
