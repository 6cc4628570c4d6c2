import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from rarebird import archive
from rarebird.inference.release import MIN_FINAL_STAGE_SCORE
from rarebird.labeling.corpus import Corpus
from rarebird.models.inputs import ModelInputs
from rarebird.models.lstm import BaggedLstm
from rarebird.models.lstm_data import MAX_SEQUENCE_LENGTH
from rarebird.options import Options, Recipe
from rarebird.posts.corpus import Shard
from rarebird.posts.post import Post
from rarebird.review import Label, Review
from rarebird.rules.generator import LFGenerator
from rarebird.rules.rule import Rule
from rarebird.training.paper_recipe import PaperRecipe
from rarebird.training.sampling import draw_sample
from rarebird.training.synthetic_sets import SampleGroup, build_synthetic_sets
from rarebird.training.training_set import TrainingSet

RULES = [
    Rule("Deal", "Anchor", 1, "buys"),
    Rule("Deal", "Anchor", 1, "acquires"),
    Rule("Deal", "Supporter", 1, "billion"),
    Rule("Deal", "Opposer", -1, "tickets"),
    Rule("Launch", "Anchor", 1, "unveils"),
]
CATEGORIES = {
    "deal": (60, ["firm buys rival maker", "firm acquires rival unit", "group buys maker billion"]),
    "opposed": (30, ["fan buys tickets"]),
    "launch": (30, ["studio unveils gadget"]),
    "general": (3000, ["lovely rain today", "coffee again", "stuck in traffic all morning"]),
}
FILLER_WORDS = [a + b for a in "bcdfghjklm" for b in ("ab", "ef", "ig", "op", "ut")]


def make_posts():
    rng = random.Random(0)
    return [
        Post(f"{category} {index}", " ".join([rng.choice(texts), *rng.sample(FILLER_WORDS, 3)]))
        for category, (count, texts) in CATEGORIES.items()
        for index in range(count)
    ]


def make_training_set(reviews=()):
    applied_corpus = Corpus([Shard.from_posts(make_posts())]).apply_rules(LFGenerator(RULES))
    sample = draw_sample(applied_corpus, reviews, Options(Recipe.PAPER))
    return TrainingSet(sample, np.empty((len(sample.candidates.posts), 0)))


def make_reviews(category, count, label, scenario="Deal"):
    return [Review(f"{category} {index}", scenario, label) for index in range(count)]


def build_deal_sets(training_set, member_index=0):
    return build_synthetic_sets(training_set.sample, training_set.get_votes("Deal"), "Deal", member_index)


def get_category_groups(training_set, mixture):
    categories = [training_set.sample.candidates.posts[row].id.split()[0] for row in mixture.rows]
    return set(zip(categories, mixture.groups.tolist(), strict=True))


def predict_logits(model, documents):
    return model.compute_logits(ModelInputs(documents, np.empty((len(documents), 0))))


EXPECTED_CATEGORY_GROUPS = {
    ("deal", SampleGroup.POSITIVE),
    ("opposed", SampleGroup.NEGATIVE),
    ("launch", SampleGroup.RIVAL),
    ("general", SampleGroup.GENERAL),
}
REVIEWS = [
    *make_reviews("deal", 25, Label.YES),
    *make_reviews("opposed", 20, Label.NO),
    *make_reviews("launch", 20, Label.YES, "Launch"),
]


@pytest.fixture(scope="module")
def training_set():
    return make_training_set()


@pytest.fixture(scope="module")
def soft_labels(training_set):
    return PaperRecipe().fit_labels(training_set, "Deal")


@pytest.fixture(scope="module")
def members(training_set, soft_labels):
    with ThreadPoolExecutor(2) as executor:
        return list(
            executor.map(
                lambda index: PaperRecipe().train_member(training_set, "Deal", soft_labels, index), range(2)
            )
        )


def test_without_reviews_train_has_four_groups_and_other_sets_are_empty(training_set):
    sets = build_deal_sets(training_set)
    assert get_category_groups(training_set, sets.train) == EXPECTED_CATEGORY_GROUPS
    assert sets.train.is_positive.mean() > 1.2 * 60 / 3120
    assert len(sets.dev.rows) == len(sets.pre_test.rows) == 0


def test_dev_and_pre_test_positives_are_reviewed_and_sets_are_disjoint():
    training_set = make_training_set(REVIEWS)
    sets = build_deal_sets(training_set)
    for mixture in (sets.dev, sets.pre_test):
        assert get_category_groups(training_set, mixture) == EXPECTED_CATEGORY_GROUPS
        assert (training_set.sample.reviews["Deal"][mixture.rows[mixture.is_positive]] == 1).all()
    rows = [*sets.train.rows, *sets.dev.rows, *sets.pre_test.rows]
    assert len(set(rows)) == len(rows)


def test_members_get_different_train_sets_and_same_dev_set():
    training_set = make_training_set(REVIEWS)
    first_sets, second_sets = build_deal_sets(training_set, 0), build_deal_sets(training_set, 1)
    assert first_sets.train.rows.tolist() != second_sets.train.rows.tolist()
    assert first_sets.dev.rows.tolist() == second_sets.dev.rows.tolist()


def test_train_keeps_positives_when_all_positives_are_reviewed():
    training_set = make_training_set(make_reviews("deal", 60, Label.YES))
    assert build_deal_sets(training_set).train.is_positive.sum() >= 15
    model = PaperRecipe().train_member(
        training_set, "Deal", PaperRecipe().fit_labels(training_set, "Deal"), 0
    )
    assert predict_logits(model, ["firm buys rival maker"]) > 0 > predict_logits(model, ["lovely rain today"])


def test_lstm_generalizes_to_unanchored_positives(members):
    unanchored = [f"firm absorbs rival maker {word}" for word in FILLER_WORDS[:10]]
    general = [f"lovely rain today {word}" for word in FILLER_WORDS[:10]]
    assert roc_auc_score([1] * 10 + [0] * 10, predict_logits(members[0], unanchored + general)) > 0.95


def test_score_is_mean_member_probability_with_hard_gate(training_set, soft_labels, members):
    scorer, _ = PaperRecipe().build_scorer(training_set, "Deal", soft_labels, members)
    member_probabilities = [
        1 / (1 + np.exp(-member.compute_logits(training_set.inputs))) for member in members
    ]
    scores = scorer.ensemble.compute_scores(
        scorer.label_model.compute_logits(training_set.get_votes("Deal")),
        scorer.end_model.compute_logits(training_set.inputs),
    )
    expected = np.where(soft_labels.probabilities > 0.5, np.mean(member_probabilities, axis=0), 0)
    assert not np.array_equal(*member_probabilities)
    assert 0 < np.count_nonzero(expected) < np.count_nonzero(np.mean(member_probabilities, axis=0) > 0.3)
    assert scores == pytest.approx(MIN_FINAL_STAGE_SCORE + (1 - MIN_FINAL_STAGE_SCORE) * expected)


def test_concurrent_member_training_is_deterministic(training_set, soft_labels, members):
    assert archive.dumps(PaperRecipe().train_member(training_set, "Deal", soft_labels, 1)) == archive.dumps(
        members[1]
    )


def test_logits_are_independent_of_batch(training_set, members):
    documents = ["", "😀", "buys " * 5000, *training_set.inputs.documents[:150]]
    batch_logits = predict_logits(members[0], documents)
    assert np.isfinite(batch_logits).all()
    assert batch_logits.tolist() == [predict_logits(members[0], [document])[0] for document in documents]
    assert len(predict_logits(members[0], [])) == 0


def test_long_document_is_truncated_around_its_entity(members):
    prefix = "coffee " * 3 * MAX_SEQUENCE_LENGTH
    positive_logit, negative_logit = predict_logits(
        members[0], [f"{prefix} _entity_ buys rival", f"{prefix} _entity_ lovely rain"]
    )
    assert positive_logit > negative_logit


def test_bagged_lstm_round_trips_and_loads_without_torch(training_set, members):
    serialized = archive.dumps(members[0])
    assert (
        archive.loads(serialized, BaggedLstm).compute_logits(training_set.inputs).tolist()
        == members[0].compute_logits(training_set.inputs).tolist()
    )
    script = (
        "import sys; from rarebird import archive; from rarebird.models.lstm import BaggedLstm; "
        "archive.loads(sys.stdin.buffer.read(), BaggedLstm); "
        "sys.exit(bool({'torch', 'snorkel'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", script], input=serialized).returncode == 0
