"""Vectorized Pearson correlations with permutation tests."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
PERMUTATION_COUNT = 2000
# A permutation that ties with the observed statistic must count despite rounding errors.
_TIE_TOLERANCE = 1e-12


@lru_cache(maxsize=32)
def _generate_permutations(n: int) -> NDArray[np.intp]:
    """Return all permutations of `n` items if they are few, else the identity and seeded random ones."""
    if math.factorial(n) <= PERMUTATION_COUNT:
        return np.array(list(itertools.permutations(range(n))))
    shuffled = np.random.default_rng(n).permuted(np.tile(np.arange(n), (PERMUTATION_COUNT, 1)), axis=1)
    return np.vstack([np.arange(n), shuffled])


def _normalize_rows(values: Floats) -> Floats:
    centred = values - values.mean(axis=-1, keepdims=True)
    centred /= np.abs(centred).max(axis=-1, keepdims=True)
    unit: Floats = centred / np.linalg.norm(centred, axis=-1, keepdims=True)
    return unit


def compute_correlations(xs: Sequence[Floats], ys: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Return r and its two-tailed p for each pair of non-constant samples in `xs` and `ys`.

    Pairs with the same y use the same permutations, so their tests are one matrix product. A pair's p does
    not depend on the other pairs.
    """
    indices_by_y = defaultdict(list)
    for index, y in enumerate(ys):
        indices_by_y[len(y), y.tobytes()].append(index)
    r, p = np.empty(len(xs)), np.empty(len(xs))
    for (n, _), indices in sorted(indices_by_y.items()):
        permuted_r = (
            _normalize_rows(np.array([xs[index] for index in indices]))
            @ _normalize_rows(ys[indices[0]])[_generate_permutations(n)].T
        )
        r[indices] = permuted_r[:, 0]
        p[indices] = (np.abs(permuted_r) >= np.abs(permuted_r[:, :1]) - _TIE_TOLERANCE).mean(axis=1)
    return r.clip(-1, 1), p
