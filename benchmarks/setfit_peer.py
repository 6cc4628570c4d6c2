"""SetFit (Tunstall et al. 2022), the few-shot peer. It needs `pip install setfit`."""

import tempfile
from collections.abc import Sequence

from benchmarks.business import Scores
from benchmarks.tasks import Task
from rarebird.review import Label, Review

_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_RANDOM_NEGATIVE_COUNT, _STEP_COUNT = 100, 80


def compute_scores(task: Task, reviews: Sequence[Review]) -> Scores:
    """Train one model for each scenario on its `reviews`, and return its scores on the test split.

    Reviews cover only likely posts, so random posts are added as negatives, which costs no label.
    """
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    text_by_id, scores = {post.id: post.text for post in task.train.posts}, {}
    random_ids = list(text_by_id)[:: len(text_by_id) // _RANDOM_NEGATIVE_COUNT]
    for scenario in task.train.positive_ids:
        labels = dict.fromkeys(random_ids, 0)
        labels |= {
            review.id: int(review.label == Label.YES) for review in reviews if review.scenario == scenario
        }
        dataset = Dataset.from_dict(
            {"text": [text_by_id[id] for id in labels], "label": list(labels.values())}
        )
        model = SetFitModel.from_pretrained(_MODEL)
        with tempfile.TemporaryDirectory() as directory:
            arguments = TrainingArguments(
                directory, max_steps=_STEP_COUNT, save_strategy="no", report_to="none"
            )
            Trainer(model, arguments, train_dataset=dataset).train()
        probabilities = model.predict_proba([post.text for post in task.test.posts], as_numpy=True)[:, 1]
        scores[scenario] = dict(
            zip((post.id for post in task.test.posts), probabilities.tolist(), strict=True)
        )
    return scores
