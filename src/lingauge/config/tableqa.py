"""The `tableqa` section."""

from pathlib import Path

from lingauge.config.section import Section


class TableQASettings(Section):
    """One table question answering set: `m3tqa`, or your own under any other name."""

    path: Path | None = None
    """A local copy of m³TQA, or your own JSONL file. Without it m³TQA is downloaded."""
