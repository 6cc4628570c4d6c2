"""Groups dependent LFs (the variants of a rule, and duplicate rules), and assigns the groups to folds."""

from typing import NamedTuple, Self

import numpy as np
import xxhash
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rarebird.arrays import Bools, Floats, Ints
from rarebird.labeling.label_matrix import LabelMatrix

# Groups whose Jaccard index exceeds this share a fold, so that neither is evidence for the other.
_SAME_FOLD_JACCARD = 0.8
# A group adds `jaccard ** _REDUNDANCY_EXPONENT` to another's redundancy: 0.66 at 0.9, and 0.06 at 0.5.
_REDUNDANCY_EXPONENT = 4
_MAX_FOLD_COUNT = 8


class LFPriors(NamedTuple):
    """Metadata of each LF that does not depend on the data. Every array has shape (lf_count,)."""

    rule_index: Ints
    """LFs with the same index are variants of one rule. They form one group, and differ in `strength`."""
    is_anchor: Bools
    """An anchor is sufficient evidence for its class. Other LFs only modify the anchors' logits."""
    strength: Floats
    """The weight of a vote: a fraction of the rule's weight for an anchor, and otherwise a logit."""
    applicability: Floats
    """The degree, from 0 to 1, to which a vote implies that its rule applies to the row."""

    @classmethod
    def from_lf_count(cls, lf_count: int) -> Self:
        """Return priors in which every LF is a separate anchor at full strength."""
        return cls(np.arange(lf_count), np.ones(lf_count, dtype=bool), np.ones(lf_count), np.ones(lf_count))


class LFGroups:
    """A group is one rule's votes for one class. Rules with identical votes are merged into one group.

    Groups are ordered by a hash of their votes, so the result is independent of rule order and rule names.
    Attributes have shape (group_count,) unless documented otherwise.
    """

    def __init__(self, label_matrix: LabelMatrix, lf_priors: LFPriors, sample_weight: Floats) -> None:
        # A column is an (LF, class) pair. A "rule class" is a (rule, class) pair, before duplicates merge.
        class_count, matrix = label_matrix.class_count, label_matrix.matrix.tocsc()
        is_anchor = np.repeat(lf_priors.is_anchor, class_count)
        strength, applicability = np.repeat(
            [lf_priors.strength, lf_priors.applicability], class_count, axis=1
        )
        label = np.arange(len(is_anchor)) % class_count
        _, rule_class_by_column = np.unique(
            np.repeat(lf_priors.rule_index, class_count) * class_count + label, return_inverse=True
        )
        fingerprints = np.zeros(rule_class_by_column.max() + 1, dtype=np.uint64)
        active_columns = np.flatnonzero(np.diff(matrix.indptr))
        column_hashes = [
            xxhash.xxh3_64_intdigest(
                matrix.indices[matrix.indptr[column] : matrix.indptr[column + 1]].astype(np.int32).tobytes()
                + np.array(
                    [label[column], is_anchor[column], strength[column], applicability[column]]
                ).tobytes()
            )
            for column in active_columns.tolist()
        ]
        # Rules without votes are indistinguishable except by class and role, and keep their prior weight.
        fingerprints[rule_class_by_column] = 2 * label + is_anchor
        np.add.at(
            fingerprints, rule_class_by_column[active_columns], np.array(column_hashes, dtype=np.uint64)
        )
        _, representatives, group_by_rule_class, duplicate_counts = np.unique(
            fingerprints, return_index=True, return_inverse=True, return_counts=True
        )
        group_count, group_by_column = len(representatives), group_by_rule_class[rule_class_by_column]
        first_columns = np.unique(rule_class_by_column, return_index=True)[1][representatives]

        self.group_index: Ints = group_by_column.reshape(-1, class_count)
        """Shape (lf_count, class_count)."""
        self.label: Ints = label[first_columns]
        """The class that the group votes for."""
        self.is_anchor: Bools = is_anchor[first_columns]
        is_representative = representatives[group_by_rule_class] == np.arange(len(group_by_rule_class))
        hit_columns = np.flatnonzero(is_representative[rule_class_by_column] & (applicability == 1))
        membership = sparse.csr_array(
            (np.ones(len(hit_columns)), (hit_columns, group_by_column[hit_columns])),
            shape=(len(label), group_count),
        )
        self.hit_matrix = (matrix @ membership > 0).astype(float).tocsr()
        """Shape (row_count, group_count): 1 where a fully applicable LF of the group votes."""
        self.hits_by_group = self.hit_matrix.T.tocsr()
        """The transpose of `hit_matrix`."""
        self.coverage: Floats = sample_weight @ self.hit_matrix / sample_weight.sum()
        self.hit_counts: Floats = self.hit_matrix.sum(axis=0)

        intersections = (self.hits_by_group @ self.hit_matrix).tocoo()
        left, right = intersections.coords
        jaccard = intersections.data / (self.hit_counts[left] + self.hit_counts[right] - intersections.data)
        jaccard *= (self.label[left] == self.label[right]) & (self.is_anchor[left] == self.is_anchor[right])
        self.duplicate_counts: Ints = np.where(self.hit_counts > 0, duplicate_counts, 1)
        """The number of identical rules in the group."""
        self.redundancy: Floats = np.bincount(left, jaccard**_REDUNDANCY_EXPONENT, group_count).clip(1)
        """The effective number of groups with nearly the same votes, including this one."""
        vote_counts = np.diff(matrix.indptr).reshape(-1, class_count)
        self.multiclass_vote_fraction = float(
            vote_counts[(vote_counts > 0).sum(axis=1) > 1].sum() / max(vote_counts.sum(), 1)
        )
        """The fraction of all votes that come from LFs that vote for several classes."""
        # Link each active column to the first active column of its LF, so that an LF stays in one fold.
        lf_first_columns = active_columns[
            np.searchsorted(active_columns, active_columns - label[active_columns])
        ]
        same_lf_edges = group_by_column[active_columns], group_by_column[lf_first_columns]
        is_similar = jaccard > _SAME_FOLD_JACCARD
        edges = np.hstack([[left[is_similar], right[is_similar]], same_lf_edges])
        self.fold_index = self._assign_folds(edges)
        """The cross-fitting fold of each anchor that has hits, and -1 for other groups."""

    def _assign_folds(self, edges: Ints) -> Ints:
        """Assign the connected components of `edges` to folds in snake order, by descending coverage."""
        group_count = len(self.label)
        graph = sparse.coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(group_count, group_count))
        _, components = connected_components(graph, directed=False)
        is_active_anchor = self.is_anchor & (self.hit_counts > 0)
        order = np.argsort(-np.bincount(components, self.coverage * is_active_anchor), kind="stable")
        position = np.argsort(order)[components] % (2 * _MAX_FOLD_COUNT)
        folds = np.minimum(position, 2 * _MAX_FOLD_COUNT - 1 - position)
        return np.asarray(np.where(is_active_anchor, folds, -1))
