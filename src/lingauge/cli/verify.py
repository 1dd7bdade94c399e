"""`lingauge verify`: confirm that a neural metric's scores equal those of its authors' code."""

from pathlib import Path
from typing import Annotated

import typer

from lingauge.metrics.registry import METRICS, find_metric

_NEURAL_METRIC_NAMES = ", ".join(name for name, spec in METRICS.items() if spec.model)


def verify_metric(
    metric: Annotated[str, typer.Argument(help=f"One of {_NEURAL_METRIC_NAMES}.")],
    checkpoint: Annotated[
        str | None, typer.Option(help="A Hub name or directory; the released one by default.")
    ] = None,
    python: Annotated[Path | None, typer.Option(help="The interpreter of the metric's environment.")] = None,
    src: Annotated[Path | None, typer.Option(help="A source text, instead of the built-in sample.")] = None,
    hyp: Annotated[Path | None, typer.Option(help="Its translation.")] = None,
    ref: Annotated[Path | None, typer.Option(help="Its reference translation.")] = None,
) -> None:
    """Check a neural metric's scores against its authors' code, on the real weights."""
    from lingauge.errors import ExecutionError, InputError
    from lingauge.metrics.base import Output, Reference
    from lingauge.metrics.neural.agreement import TOLERANCE, compute_agreement, read_sample
    from lingauge.tasks.scoring.standalone import compare_with_upstream
    from lingauge.tasks.scoring.standalone_handlers import UPSTREAM

    spec = find_metric(metric)
    if spec.model is None:
        raise InputError(f"{spec.name} is not a neural metric. Specify one of: {_NEURAL_METRIC_NAMES}.")
    sources, hypotheses, references = read_sample(src, hyp, ref)
    signature, scores = compare_with_upstream(
        spec.name,
        Reference("", references, None, sources),
        Output(hypotheses),
        checkpoint=checkpoint,
        python=python,
    )
    expected = scores.pop(UPSTREAM)
    print(signature)
    for precision, actual in scores.items():
        print(f"{precision} against the upstream library: {compute_agreement(actual, expected)}")
    if compute_agreement(scores["fp32"], expected).mismatch_count:
        raise ExecutionError(
            f"{spec.name} differs from the upstream library in fp32. Please report this with the lines above."
        )
    print(f"Confirmed: all {len(expected)} segments agree within {TOLERANCE:g} in fp32.")
