"""NTREX-128: news, translated from English."""

from pathlib import Path
from typing import ClassVar

from lingauge.corpora.aligned import AlignedFiles
from lingauge.corpora.base import Bitext
from lingauge.corpora.public import PublicCorpus
from lingauge.fetching.fetcher import Fetcher
from lingauge.io.text import read_lines
from lingauge.languages import get_source_codes

COMMIT = "8561f6a622db9edad1217683e5c83daefd8bb2bf"
URL = f"https://github.com/MicrosoftTranslator/NTREX/archive/{COMMIT}.tar.gz"
_IRREGULAR_FILE_STEMS = {"eng": "src.eng", "ref-2.spa": "ref-2.spa"}


class Ntrex(PublicCorpus):
    credit = "NTREX-128 (Microsoft, CC BY-SA 4.0)"
    segments = 1997
    file_pattern = "NTREX-128/newstest2019-*.txt"
    known_issues: ClassVar = {
        "mya_Mymr": "The file is Zawgyi-encoded, and is converted to Unicode unless `normalize` is false.",
        "nso_Latn": "Language identifiers read this text as Southern Sotho, not Northern Sotho.",
        "spa_Latn_ref2": "This is the second Spanish reference, scored on its own.",
    }

    def _download_corpus(self, fetcher: Fetcher) -> Path | None:
        # GitHub does not guarantee an archive's checksum; the commit pins it, and the lock file records it.
        self.revision = COMMIT
        return self._fetch_from_archive(fetcher, URL)

    def _list_published_languages(self) -> set[str]:
        return set(get_source_codes("ntrex"))

    def _index_files(self, root: Path) -> set[str]:
        files = {
            code: root
            / "NTREX-128"
            / f"newstest2019-{_IRREGULAR_FILE_STEMS.get(source_code, f'ref.{source_code}')}.txt"
            for code, source_code in get_source_codes("ntrex").items()
        }
        documents = root / "DOCUMENT_IDS.tsv"
        self._aligned_files = AlignedFiles(files, read_lines(documents) if documents.exists() else [])
        return {code for code, file in files.items() if file.exists()}

    def _read_direction(self, root: Path, source: str, target: str) -> Bitext:
        return self._aligned_files.read_bitext(source, target)
