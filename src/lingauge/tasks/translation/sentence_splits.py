"""The part of a translation model's key that records how its source segments are split."""

from lingauge.corpora.base import Corpus
from lingauge.corpora.registry import open_corpus
from lingauge.engines.sentences import split_sentences
from lingauge.jobs.context import Context, expand_settings_path
from lingauge.storage.keys import hash_value
from lingauge.tasks.translation.directions import CorpusDirection, read_bitext


class SentenceSplits:
    """Splits each distinct source once. It reads the corpus, since a dry run may have no text shard."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._corpora: dict[str, Corpus] = {}
        self._hashes: dict[tuple[str, str | None], str | None] = {}

    def hash_splits(self, direction: CorpusDirection) -> str | None:
        """Return a hash of the split source segments of `direction`, or None if no segment is split."""
        source = direction.source, direction.source_key
        if source not in self._hashes:
            splits = [
                lines
                for segment in self._read_segments(direction)
                if (lines := split_sentences(segment, direction.source)) != [[segment]]
            ]
            self._hashes[source] = hash_value(splits) if splits else None
        return self._hashes[source]

    def _read_segments(self, direction: CorpusDirection) -> list[str]:
        if direction.row_ids is None:  # The corpus is not downloaded, so the cell has no key yet.
            return []
        if direction.corpus not in self._corpora:
            settings = expand_settings_path(self._context.config.corpora[direction.corpus])
            self._corpora[direction.corpus] = open_corpus(direction.corpus, settings, self._context.fetcher)
        bitext = read_bitext(
            self._context, self._corpora[direction.corpus], direction.source, direction.target
        )
        assert bitext is not None
        segments = dict(zip(bitext.ids, bitext.source, strict=True))
        return [segments[segment_id] for segment_id in direction.row_ids.sampled]
