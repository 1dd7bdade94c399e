"""Sample translations, limited to `MAX_PACKED_BYTES`."""

import polars as pl

from lingauge.report.names import get_language_name
from lingauge.report.payload import pack_payload
from lingauge.report.section import Section
from lingauge.report.study import CELL_KEYS, Study, list_distinct, sort_by_orders
from lingauge.report.table import format_count

MAX_PACKED_BYTES = 6_000_000
# (worst segment count, random segment count, maximum characters): the first limit that fits is used.
_SAMPLE_LIMITS = ((3, 2, 600), (2, 1, 600), (1, 1, 600), (1, 1, 300), (1, 1, 150), (1, 0, 150), (1, 0, 60))
_TEXT_COLUMNS = ("source_text", "reference", "translation")


def build_samples_section(study: Study) -> Section | None:
    samples = study.add_views(study.tables["samples"])
    if samples.is_empty():
        return None
    # With a language's rows together, its texts also compress better.
    languages = sorted(list_distinct(samples, "language"), key=get_language_name)
    samples = sort_by_orders(
        samples, view=study.views, language=languages, model=study.models, pick=["worst"]
    )
    samples = samples.drop("corpus", "direction")
    for worst_count, random_count, max_characters in _SAMPLE_LIMITS:
        max_count = pl.when(pick="worst").then(worst_count).otherwise(random_count)
        retained = samples.filter(pl.int_range(pl.len()).over(*CELL_KEYS, "pick") < max_count)
        data = pack_payload(
            {"rows": retained.with_columns(_truncate_text(text, max_characters) for text in _TEXT_COLUMNS)}
        )
        if len(data) <= MAX_PACKED_BYTES:
            break
    random_note = f" and {random_count} at random" if random_count else ""
    limit_note = (
        f"For each model and language, up to {format_count(worst_count, 'segment')} "
        f"with the worst score{random_note}, cut at {max_characters} characters."
    )
    has_spans = (samples["spans"].str.len_bytes() > len("[]")).any()
    return Section("samples", "Translations", {"limit_note": limit_note, "has_spans": has_spans}, data)


def _truncate_text(column: str, max_characters: int) -> pl.Expr:
    text = pl.col(column)
    return (
        pl.when(text.str.len_chars() > max_characters)
        .then(text.str.head(max_characters) + "…")
        .otherwise(text)
    )
