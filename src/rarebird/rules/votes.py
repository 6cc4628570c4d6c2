"""The sparse vote matrix of one scenario."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from rarebird.arrays import Bools, Ints
from rarebird.rules.lf import LF, LFRole


@dataclass(frozen=True)
class Votes:
    """`matrix` has shape (candidate_count, lf_count): 1 is positive, -1 negative, and 0 abstains."""

    matrix: sparse.csr_array
    lfs: Sequence[LF]

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Stack the rows of `parts`, which must have the same `lfs`."""
        return cls(sparse.vstack([part.matrix for part in parts], format="csr"), parts[0].lfs)

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def take(self, rows: Ints) -> Self:
        """Return the votes of the candidate indices `rows`."""
        return type(self)(self.matrix[rows], self.lfs)

    def get_fired_mask(self, role: LFRole, polarity: int) -> Bools:
        """Return, per candidate, whether any LF with this `role` and `polarity` votes."""
        column_mask = np.array(
            [lf.role == role and lf.polarity == polarity for lf in self.lfs], dtype=np.int32
        )
        fired_mask: Bools = self.matrix @ column_mask != 0
        return fired_mask

    def to_snorkel(self) -> Ints:
        """Return Snorkel's dense label matrix: 1 is positive, 0 negative, and -1 abstains."""
        labels: Ints = np.array([-1, 1, 0], dtype=np.int8)[self.matrix.toarray()]
        return labels
