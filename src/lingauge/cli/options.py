"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[Path, typer.Option("--config", metavar="FILE", help="The study's config.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Profile = Annotated[
    str | None, typer.Option(metavar="NAME", help="slurm, slurm-generic, or a Snakemake profile's directory.")
]
DEFAULT_CONFIG = Path("config/config.yaml")
