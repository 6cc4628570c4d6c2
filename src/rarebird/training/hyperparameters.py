"""The hyperparameters of the default recipe. docs/methods.md has the equations that they appear in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hyperparameters:
    """Each was set on the training splits of the suite, with one value for all corpora.

    Row weights are relative to an L2 penalty of 1/2.
    """

    embedding_scale: float = 0.7
    """The L2 norm of an embedding in a design matrix, where a TF-IDF row has norm 1."""
    fold_count: int = 3

    # Sampling.
    max_anchored_count: int = 10_000
    """Per scenario."""
    hard_negative_count_bounds: tuple[int, int] = (400, 2000)
    """The k unanchored rows most similar to anchored ones are all sampled, and others at k / rank."""
    general_rows_per_anchored_row: int = 8
    general_count_bounds: tuple[int, int] = (4000, 20_000)
    described_row_count: int = 1500
    """The k rows most similar to a description are all sampled, and others at (k / rank) ** 2."""
    feedback_row_count: int = 200
    """The words of this many rows nearest to a description find further rows."""

    # The text model, which is trained on the label model.
    row_weight: float = 1.5
    weak_anchor_weight_scale: float = 2.0
    """A factor on `row_weight` with entities or a high base rate, where an anchor alone says less."""
    reference_class_mass: float = 80.0
    class_mass_exponent: float = 0.7
    """A row weighs `row_weight * (reference_class_mass / minority_mass) ** class_mass_exponent`. A sheet's
    errors are systematic, so weaker regularization on more data would only fit them."""
    min_hard_negative_weight: float = 0.3
    """Hard negatives are often positives that the sheet missed, so they are down-weighted."""
    context_weight_scale: float = 3.0
    """A factor on `row_weight` in the context model, which cannot see the anchors."""
    context_std_range: tuple[float, float] = (0.7, 1.1)
    """The context model's reliability rises from 0 to 1 with the spread of its logits on anchored rows."""
    context_logit_weight: float = 3.0

    # From `high_base_rate` up, anchors tend to be frequent words that are weak evidence on their own.
    high_base_rate: float = 0.2
    context_term_scale: float = 2.0
    self_training_weight: float = 2.0
    self_training_round_count: int = 2

    # The prior: the label model, the text model and the similarity to a description.
    post_label_weight: float = 0.4
    entity_label_weight: float = 0.7
    """It is larger, because entities in the same clause have the same embedding."""
    end_weight_scale: float = 1.1
    """The text model is more accurate than the soft labels that it was trained on."""
    similarity_weight: float = 0.15
    """Logits per standard deviation of the similarity, beside a text model."""
    sole_similarity_weight: float = 1.5
    initial_positive_count: int = 30
    """With no anchor, this many of the rows most similar to the description start above probability 0.5."""

    # The update on teacher answers and reviews.
    round_count: int = 5
    teacher_weight: float = 4.0
    review_weight: float = 8.0
    teacher_trust: float = 0.85
    local_teacher_trust: float = 0.6
    """With anchors, the fraction of the update that is applied. A small model's errors are systematic."""
    pseudo_label_weight: float = 0.4
    min_pseudo_label_logit: float = 2.0
    """A uniformly sampled row whose logit has at least this magnitude gets its predicted class as a label."""
    min_prior_scale: float = 0.55
    half_effect_answer_count: int = 25
    """With this many answers, the prior's shrinkage and the pseudo-labels have half their full effect."""
    prior_stds: tuple[float, float] = (0.3, 1.5)
    """The standard deviations of the slope and the bias, when logits are recalibrated on answers."""

    # Distillation, of the transformer into the student and of the student into the proxy model.
    distillation_weight: float = 10.0
    min_distillation_relevance: float = 0.05
    full_relevance_score: float = 0.33
    """A row's weight is `distillation_weight * clip(score / full_relevance_score, min_..._relevance, 1)`."""
    min_band_answer_count: int = 200
    """From this many answers, not counting a local teacher's, the transformer rescores a band at serving.
    With fewer, the student is within 0.01 average precision of a model on the transformer alone."""

    # The cascade.
    min_keyword_pass_rate: float = 0.028
    """The scenarios share it equally, and each gets at most a quarter."""
    proxy_margin: float = 1.5
    """The proxy threshold is this many RMSEs below the logit of the floor, or lower if recall requires it."""
    rows_per_positive: float = 8.0
    dense_base_rate: float = 0.008
    """Each stage passes at least `rows_per_positive * base_rate` of the corpus, and at least
    `(base_rate / dense_base_rate) ** 2`: where positives are common, many worth ranking have no keyword.
    Entities or an undistilled transformer make a row expensive, and then only half of the first applies."""


PARAMETERS = Hyperparameters()
