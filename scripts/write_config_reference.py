"""Write config/config.schema.json and the tables in config/README.md from the config's model."""

from pathlib import Path

from lingauge.config.reference import render_reference_files

for path, text in render_reference_files(Path(__file__).parents[1] / "config").items():
    path.write_text(text, encoding="utf-8")
