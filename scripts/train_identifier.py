"""Train the character n-gram models behind `off_target` on FLORES-200 devtest and NTREX-128.

Only every second document of each corpus is used; the others remain for evaluation. Equal input gives equal
arrays. The model's checksum is part of the diagnostics' signature, so a new model recomputes them.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from lingauge.errors import InputError
from lingauge.io.text import read_lines
from lingauge.languages import get_source_codes, resolve_language
from lingauge.metrics.lexical.character_model import MAX_ORDER, SYMBOL_BITS, UNITS_PER_NAT, drop_first_symbol
from lingauge.metrics.lexical.letters import SEPARATOR, extract_letters, get_script_group
from lingauge.metrics.resources import IDENTIFIER_MODEL
from lingauge.storage.atomic import write_atomically

MIN_COUNTS = (1, 2, 2, 3)
"""For each order, how often a language must have an n-gram for the model to store it."""
DISCOUNT = 0.9
UNKNOWN_SYMBOL_PROBABILITY = 2e-6
EXCLUDED_FILES = {
    ("flores", "acm_Arab"),  # Largely Standard Arabic.
    ("flores", "ars_Arab"),  # Largely Standard Arabic.
    ("flores", "yue_Hant"),  # Largely Mandarin.
    ("ntrex", "mya_Mymr"),  # Zawgyi-encoded.
    ("ntrex", "nso_Latn"),  # Southern Sotho.
}


def mark_training_lines(document_ids):
    """Return for each of `document_ids` whether it belongs to the first, third, fifth... document."""
    indices = {document_id: index for index, document_id in enumerate(dict.fromkeys(document_ids))}
    return [indices[document_id] % 2 == 0 for document_id in document_ids]


def read_corpora(data_directory):
    """Yield (corpus, language, training lines, held-out lines) for each file under `data_directory`."""
    flores = data_directory / "flores200" / "flores200_dataset"
    ntrex = data_directory / "ntrex"
    flores_files = {path.stem: path for path in sorted(flores.glob("devtest/*.devtest"))}
    flores_documents = [row.split("\t")[0] for row in read_lines(flores / "metadata_devtest.tsv")[1:]]
    file_stems = {"eng": "src.eng", "ref-2.spa": "ref-2.spa"}
    ntrex_files = {
        language: ntrex / "NTREX-128" / f"newstest2019-{file_stems.get(code, f'ref.{code}')}.txt"
        for language, code in get_source_codes("ntrex").items()
    }
    for corpus, files, document_ids in (
        ("flores", flores_files, flores_documents),
        ("ntrex", ntrex_files, read_lines(ntrex / "DOCUMENT_IDS.tsv")),
    ):
        is_training = np.array(mark_training_lines(document_ids))
        for language, path in files.items():
            lines = np.array(read_lines(path), dtype=object)
            yield corpus, language, lines[is_training].tolist(), lines[~is_training].tolist()


def count_ngrams(symbols):
    """Yield the sorted keys and the counts of the n-grams in `symbols` by order. None spans two words."""
    padded = np.concatenate([[SEPARATOR], symbols]).astype(np.uint64)
    ends = np.arange(1, len(padded))
    keys = padded[ends]
    for order in range(1, MAX_ORDER + 1):
        yield np.unique(keys, return_counts=True)
        is_extensible = (padded[ends - order + 1] != SEPARATOR) | (order == 1)
        ends = ends[is_extensible]
        keys = keys[is_extensible] | padded[ends - order] << np.uint64(order * SYMBOL_BITS)


def estimate_weights(symbols):
    """Return the n-gram keys and weights, in nats, of an absolute-discounting model of `symbols`.

    An n-gram's weight is the log-ratio of its probability to the backoff estimate, plus its log backoff
    weight as a context. The weights of all n-grams in a word therefore add up to its log-likelihood.
    """
    all_keys, all_weights = [], []
    for (keys, counts), min_count in zip(count_ngrams(symbols), MIN_COUNTS, strict=True):
        is_stored = counts >= min_count
        if not all_keys:
            backoff_estimates = UNKNOWN_SYMBOL_PROBABILITY
            probabilities = counts / counts.sum() + backoff_estimates
        else:
            contexts, context_indices = np.unique(keys >> np.uint64(SYMBOL_BITS), return_inverse=True)
            context_counts = np.bincount(context_indices, counts)
            discounted = is_stored * (counts - DISCOUNT) / context_counts[context_indices]
            backoff_weights = 1 - np.bincount(context_indices, discounted)
            _, stored_rows, context_rows = np.intersect1d(all_keys[-1], contexts, return_indices=True)
            all_weights[-1][stored_rows] += np.log(backoff_weights[context_rows])
            keys = keys[is_stored]
            suffix_probabilities = probabilities[np.searchsorted(all_keys[-1], drop_first_symbol(keys))]
            backoff_estimates = backoff_weights[context_indices[is_stored]] * suffix_probabilities
            probabilities = discounted[is_stored] + backoff_estimates
        all_keys.append(keys)
        all_weights.append(np.log(probabilities / backoff_estimates))
    return np.concatenate(all_keys), np.concatenate(all_weights)


def build_script_arrays(script_group, lines_by_language):
    """Return the arguments of `CharacterModel` for the languages in `lines_by_language`."""
    languages = sorted(lines_by_language)
    # The script check alone identifies the only language of a script.
    texts = [lines_by_language[language] for language in languages] if len(languages) > 1 else []
    models = [estimate_weights(extract_letters(lines, script_group).symbols) for lines in texts]
    keys = np.unique(np.concatenate([np.zeros(1, np.uint64), *(model_keys for model_keys, _ in models)]))
    matrix = np.zeros((len(keys), len(languages)), dtype=np.int8)
    for column, (model_keys, weights) in enumerate(models):
        matrix[np.searchsorted(keys, model_keys), column] = np.rint(weights * UNITS_PER_NAT).clip(-127, 127)
    entries = np.flatnonzero(matrix)
    return {
        "languages": np.array(languages),
        "keys": keys,
        "entry_gaps": np.diff(entries, prepend=0).astype(np.uint16, casting="same_value"),
        "entry_weights": matrix.reshape(-1)[entries],
    }


def train_model(data_directory):
    """Return the model file's arrays by `script_group/argument`, from the corpora in `data_directory`."""
    lines_by_script = defaultdict(lambda: defaultdict(list))
    for corpus, code, training_lines, _ in read_corpora(data_directory):
        language = resolve_language(code)
        is_regional_variant = code != f"{language.iso}_{language.script}"
        if not is_regional_variant and (corpus, code) not in EXCLUDED_FILES:
            lines_by_script[get_script_group(language.script)][code] += training_lines
    return {
        f"{script_group}/{name}": array
        for script_group, lines_by_language in sorted(lines_by_script.items())
        for name, array in build_script_arrays(script_group, lines_by_language).items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data_directory", type=Path, help="contains flores200/flores200_dataset and ntrex, as published"
    )
    parser.add_argument("--output", type=Path, default=IDENTIFIER_MODEL, help="default: the shipped model")
    arguments = parser.parse_args()
    try:
        arrays = train_model(arguments.data_directory)
    except InputError as error:
        parser.error(str(error))
    with write_atomically(arguments.output) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(file, **arrays)


if __name__ == "__main__":
    main()
