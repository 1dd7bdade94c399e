"""Character n-gram language models, one for each language of a script, scored together."""

import numpy as np
from numpy.typing import NDArray

from lingauge.metrics.lexical.kernel import Int32s, Int64s, compile_kernel
from lingauge.metrics.lexical.letters import SEPARATOR, Letters

MAX_ORDER = 4
SYMBOL_BITS = 16
"""An n-gram's key is its symbols side by side in 64 bits, the last symbol lowest."""
UNITS_PER_NAT = 8
"""Log-probabilities are integers in this unit, so that scores are identical on every machine."""
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

Keys = NDArray[np.uint64]


@compile_kernel
def build_lookup_tables(
    ngram_count: int,
    language_count: int,
    slot_bits: int,
    keys: Keys,
    suffix_rows: Int64s,
    slots: Int32s,
    weights: NDArray[np.int16],
) -> None:
    """Insert each row of `keys` in the hash table `slots`, and add its suffix's `weights` to the row."""
    for row in range(1, ngram_count):
        slot = np.int64((keys[row] * _HASH_MULTIPLIER) >> np.uint64(64 - slot_bits))
        while slots[slot] != 0:
            slot = (slot + 1) & ((1 << slot_bits) - 1)
        slots[slot] = row
        suffix_start = suffix_rows[row] * language_count
        for language in range(language_count):
            weights[row * language_count + language] += weights[suffix_start + language]


@compile_kernel
def find_longest_ngrams(
    symbol_count: int, slot_bits: int, symbols: Int32s, keys: Keys, slots: Int32s, rows: Int32s
) -> None:
    """Fill `rows` with the row of the longest known n-gram that ends at each of `symbols`, or 0."""
    history = np.uint64(SEPARATOR)
    for index in range(symbol_count):
        history = (history << np.uint64(SYMBOL_BITS)) | np.uint64(symbols[index])
        row = 0
        for dropped_count in range(MAX_ORDER):
            dropped_bits = np.uint64(dropped_count * SYMBOL_BITS)
            key = (history << dropped_bits) >> dropped_bits
            slot = np.int64((key * _HASH_MULTIPLIER) >> np.uint64(64 - slot_bits))
            while slots[slot] != 0 and keys[slots[slot]] != key:
                slot = (slot + 1) & ((1 << slot_bits) - 1)
            row = slots[slot]
            if row != 0:
                break
        rows[index] = row
        if symbols[index] == SEPARATOR:
            history = np.uint64(SEPARATOR)


@compile_kernel
def sum_row_weights(
    segment_count: int,
    language_count: int,
    offsets: Int64s,
    rows: Int32s,
    weights: NDArray[np.int16],
    scores: Int32s,
) -> None:
    """Add the `weights` of each segment's `rows` to its `scores`."""
    for segment in range(segment_count):
        for index in range(offsets[segment], offsets[segment + 1]):
            row_start = rows[index] * language_count
            for language in range(language_count):
                scores[segment * language_count + language] += weights[row_start + language]


class CharacterModel:
    """The models of `languages`, from the sparse arrays that scripts/train_identifier.py writes.

    `keys` are the sorted keys of all n-grams, after a 0 that stands for an unknown symbol. `entry_weights`
    are the nonzero entries of the n-gram by language matrix, and `entry_gaps` (a name in the model file)
    the differences between their flat indices. A word's log-likelihood is the sum of its n-grams' weights.
    """

    def __init__(
        self,
        languages: NDArray[np.str_],
        keys: Keys,
        entry_gaps: NDArray[np.uint16],
        entry_weights: NDArray[np.int8],
    ) -> None:
        self.languages: list[str] = languages.tolist()
        self._keys = keys
        self._weights = np.zeros(len(keys) * len(languages), dtype=np.int16)
        self._weights[np.cumsum(entry_gaps, dtype=np.int64)] = entry_weights
        self._slot_bits = len(keys).bit_length() + 1
        self._slots = np.zeros(1 << self._slot_bits, dtype=np.int32)
        suffix_rows = np.searchsorted(keys, drop_first_symbol(keys))
        build_lookup_tables(
            len(keys), len(languages), self._slot_bits, keys, suffix_rows, self._slots, self._weights
        )

    def score_segments(self, letters: Letters) -> Int32s:
        """Return the segment by language matrix of log-likelihoods, up to a constant for each segment."""
        symbols, offsets = letters.symbols, letters.offsets
        rows = np.empty_like(symbols)
        find_longest_ngrams(len(symbols), self._slot_bits, symbols, self._keys, self._slots, rows)
        scores = np.zeros((len(offsets) - 1, len(self.languages)), dtype=np.int32)
        sum_row_weights(len(scores), len(self.languages), offsets, rows, self._weights, scores.reshape(-1))
        return scores


def drop_first_symbol(keys: Keys) -> Keys:
    """Return the key of the suffix of each n-gram in `keys`; that of a unigram is 0."""
    suffixes = np.zeros_like(keys)
    for order in range(1, MAX_ORDER):
        limit = np.uint64(1 << order * SYMBOL_BITS)
        np.remainder(keys, limit, out=suffixes, where=keys >= limit)
    return suffixes
