"""`Detector` with Snorkel's `LabelingFunction` objects."""

import io
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from snorkel.labeling import LabelingFunction, PandasLFApplier, labeling_function
from snorkel.preprocess import preprocessor

from rarebird.detector import Detector
from rarebird.errors import InvalidInput, NotReady
from rarebird.posts.entity import Entity
from rarebird.review import Label, Review
from rarebird.rules.labeling_functions import LabelingFunctions
from rarebird.rules.rule import Rule

CLASSES = ["Weather", "Sport", "Finance"]
TOPIC_WORDS = [
    ["rain", "storm", "cloud", "frost", "wind", "thunder"],
    ["goal", "match", "coach", "league", "referee", "stadium"],
    ["stock", "bond", "profit", "bank", "dividend", "loan"],
]
FILLER_WORDS = [consonant + vowel + "x" for consonant in "bdfgklmnprst" for vowel in "aeiou"]


def make_frame(seed, row_count=400):
    """Only the `desk` column, not a keyword, gives class 2 its votes. The index is not in row order."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=row_count)
    texts = [" ".join([*rng.choice(TOPIC_WORDS[label], 3), *rng.choice(FILLER_WORDS, 4)]) for label in labels]
    desks = np.where((labels == 2) & (rng.random(row_count) < 0.6), 7, 0)
    columns = {"id": [f"{seed}-{index}" for index in range(row_count)], "text": texts, "desk": desks}
    return pd.DataFrame(columns | {"label": labels}, index=rng.permutation(row_count))


@preprocessor(memoize=True)
def add_words(row):
    row.words = row.text.split()
    return row


@labeling_function(pre=[add_words], resources={"class_by_word": {"rain": 0, "goal": 1}})
def vote_on_word(row, class_by_word):
    return next((class_by_word[word] for word in row.words if word in class_by_word), -1)


@labeling_function()
def vote_on_desk(row):
    return 2 if row["desk"] == 7 else -1


FUNCTIONS = [
    vote_on_word,
    vote_on_desk,
    LabelingFunction("storm", lambda row: 0 if "storm" in row.text else -1),
    LabelingFunction("coach", lambda row: 1 if "coach" in row.text else -1),
    LabelingFunction("referee", lambda row: np.int64(1 if "whistle" in row.text else -1)),
]
TRAIN_FRAME, TEST_FRAME = make_frame(0), make_frame(1, 100)


@cache
def get_detector():
    return Detector(FUNCTIONS, encoder="none", classes=CLASSES).fit(TRAIN_FRAME)


def test_votes_equal_those_of_snorkels_applier():
    posts = LabelingFunctions(FUNCTIONS).iter_posts(TEST_FRAME)
    votes = [[post.votes.get(function.name, -1) for function in FUNCTIONS] for post in posts]
    assert votes == PandasLFApplier(FUNCTIONS).apply(TEST_FRAME, progress_bar=False).tolist()


def test_every_class_is_a_scenario_and_generalises_beyond_its_votes():
    detector = get_detector()
    assert detector.scenarios == CLASSES
    assert (detector.predict_scores(TEST_FRAME).argmax(axis=1) == TEST_FRAME.label).mean() > 0.9
    assert {alert.scenario for alert in detector.predict(TEST_FRAME)} == set(CLASSES)
    gold = [Review(row.id, CLASSES[row.label], Label.YES) for row in TEST_FRAME.itertuples()]
    assert all(evaluation.figures.precision > 0.8 for evaluation in detector.evaluate(TEST_FRAME, gold))


def test_rows_with_the_same_text_and_no_id_keep_their_own_votes():
    frame = pd.DataFrame({"text": ["hello there"] * 2, "desk": [0, 7]})
    unvoted_score, voted_score = get_detector().predict_scores(frame)[:, 2]
    assert voted_score > unvoted_score
    *_, result = (item for item in get_detector().predict(frame, True) if item.scenario == "Finance")
    assert [(rule.pattern, rule.polarity) for rule in result.why.rules] == [("vote_on_desk", 1)]


def test_polars_frames_and_dicts_give_the_same_scores():
    records, expected = TEST_FRAME.to_dict("records"), get_detector().predict_scores(TEST_FRAME)
    for posts in (pl.DataFrame(records), pl.LazyFrame(records), iter(records)):
        assert np.array_equal(get_detector().predict_scores(posts), expected)
    assert get_detector().predict_scores(TEST_FRAME[:0]).shape == (0, 3)


def test_a_rare_vote_on_another_column_is_not_dropped_by_the_prefilter():
    frame = make_frame(2, 3000).assign(desk=0)
    frame.loc[frame.index[:20], ["desk", "text"]] = [
        [7, f"urgent {word} notice"] for word in FILLER_WORDS[:20]
    ]
    detector = Detector(vote_on_desk, encoder="none").fit(frame)
    (result,) = detector.predict([{"text": "unseen words", "desk": 7}], scores=True)
    assert result.scenario == "2"


def test_functions_join_a_sheet_with_entities_reviews_and_the_guide():
    frame = TRAIN_FRAME.assign(text="Acme " + TRAIN_FRAME.text)
    sheet = io.BytesIO(b"Business Scenario,Type,Polarity,Pattern\nfinance,Anchor,1,bond\n")
    rules = [vote_on_desk, sheet, Rule("Sport", "Anchor", 1, "goal")]
    detector = Detector(rules, [Entity("Acme")], "none", classes={2: "Finance"})
    detector.fit(frame, [Review(frame.id.iloc[0], "Finance", Label.NO)])
    assert detector.scenarios == ["finance", "Sport"]
    results = detector.predict([{"text": "Acme bond profit", "desk": 7}], scores=True)
    (result,) = (result for result in results if result.scenario == "finance")
    assert {rule.pattern for rule in result.why.rules} == {"vote_on_desk", "bond"}
    assert len(pl.read_parquet(detector.export_labels()))
    assert detector.guide(frame, "Finance").next(n=2)


def test_load_requires_the_functions_that_save_cannot_store(tmp_path):
    get_detector().save(path := tmp_path / "detector")
    loaded = Detector.load(path, functions=FUNCTIONS[::-1])
    assert loaded.predict(TEST_FRAME, scores=True) == get_detector().predict(TEST_FRAME, scores=True)
    with pytest.raises(InvalidInput, match=r"contains no code.*missing: coach, referee, storm, vote_on_desk"):
        Detector.load(path)
    with pytest.raises(InvalidInput, match="not trained with these `functions`: extra"):
        Detector.load(path, functions=[*FUNCTIONS, LabelingFunction("extra", lambda _: -1)])


def test_a_class_without_training_votes_is_refused_and_its_later_votes_warn():
    detector = Detector(FUNCTIONS, encoder="none", classes=CLASSES).fit(TRAIN_FRAME.assign(desk=0))
    assert list(detector.refused) == ["Finance"]
    with pytest.warns(UserWarning, match="`vote_on_desk` returned class 2"):
        assert not detector.predict_scores(TEST_FRAME)[:, 2].any()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda row: row.likes, r"`faulty` raised AttributeError.*post `1-0`.*columns are: id, text, desk"),
        *((lambda _, label=label: label, "Return a class") for label in (None, "1", -2, 0.5, np.nan, [1])),
        (lambda _: 3, "class 3. Add it to `classes`"),
    ],
)
def test_a_faulty_function_is_named(function, message):
    with pytest.raises(InvalidInput, match=message):
        Detector([LabelingFunction("faulty", function)], classes=CLASSES).fit(TEST_FRAME)


@pytest.mark.parametrize(
    ("rules", "classes", "message"),
    [
        ([vote_on_desk, vote_on_desk], None, "Several labeling functions are named"),
        ([len], None, "@labeling_function"),
        ([], CLASSES, "`rules` has none"),
        *((FUNCTIONS, names, "distinct scenario names") for names in ("ab", [], ["a", "A"], ["all"], [0, 1])),
    ],
)
def test_invalid_arguments_are_rejected(rules, classes, message):
    with pytest.raises(InvalidInput, match=message):
        Detector(rules, classes=classes)


def test_functions_that_always_abstain_cannot_be_trained():
    with pytest.raises(NotReady, match="returned -1 for every post"):
        Detector([LabelingFunction("silent", lambda _: -1)]).fit(TEST_FRAME)
