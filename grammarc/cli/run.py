"""`grammarc run`: enforce a spec on a model's outputs."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from grammarc.cli import options
from grammarc.cli.failure import SOME_INVALID
from grammarc.cli.loading import limits_given, load_records, load_spec, one_example, pairs
from grammarc.cli.run_output import Output, describe_job, is_file
from grammarc.cli.run_records import run_records
from grammarc.cli.run_trace import run_example
from grammarc.errors import InputError

_Method = Annotated[str, Option(metavar="NAME", help="none, paper, nudge, repair, mask or auto.")]
_Weights = Annotated[
    list[str] | None,
    Option(metavar="GROUP", help="What to nudge: all, encoder, decoder, attention, output, or a pattern. Repeatable."),
]
_G = Annotated[
    str | None,
    Option("--g", metavar="FILE.py:NAME", help="Your own function of (input, output), in place of the compiled count."),
]
_Soft = Annotated[
    str | None, Option(metavar="ENERGY", help="An energy to lower among valid outputs: a model, or FILE.py:NAME.")
]
_Out = Annotated[
    Path | None, Option("--output", "-o", metavar="OUT.jsonl", help="Write results here, not to standard output.")
]
_Workers = Annotated[int | None, Option(min=1, metavar="N", help="Run N copies of the model, on Ray Data.")]
_Ray = Annotated[str | None, Option("--ray", metavar="ADDRESS", help="Run on a Ray cluster: HOST:PORT, or auto.")]


def run(
    spec: options.Spec,
    model: options.Model,
    data: options.OptionalData = None,
    input: Annotated[str | None, Option(metavar="TEXT", help="Run one example, and show its trace.")] = None,
    out: _Out = None,
    method: _Method = "auto",
    prompt: options.Prompt = None,
    weights: _Weights = None,
    beams: options.Beams = 1,
    max_steps: options.MaxSteps = 100,
    max_length: options.MaxLength = 256,
    g: _G = None,
    soft: _Soft = None,
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="The most time to spend on one example.")] = None,
    batch_size: Annotated[int | None, Option(min=1, metavar="N", help="How many examples to take at once.")] = None,
    device: options.Device = "cpu",
    dtype: Annotated[str | None, Option(metavar="NAME", help="float32, bfloat16 or float16.")] = None,
    param: options.Param = None,
    field: options.Field = None,
    format: options.DataFormat = None,
    limit: options.Limit = None,
    resume: Annotated[bool, Option("--resume", help="Finish the job whose results are in OUT.jsonl.")] = False,
    force: Annotated[bool, Option("--force", help="Replace OUT.jsonl if it exists.")] = False,
    workers: _Workers = None,
    ray: _Ray = None,
    maxima: options.Max = None,
) -> None:
    """Run a model on DATA, and make its outputs obey SPEC."""
    if (data is None) == (input is None):
        raise InputError("give either DATA or --input TEXT")
    for_data = {"--field": field, "--format": format, "--limit": limit, "--resume": resume}
    for flag, value in (for_data | {"--workers": workers, "--ray": ray}).items():
        if value and data is None:
            raise InputError(f"{flag} goes with DATA, not with --input")
    if timeout is not None and not 0 < timeout < float("inf"):
        raise InputError(f"--timeout must be a positive number of seconds, not {timeout}")
    constraint = load_spec(spec, maxima)
    reading: dict[str, Any] = {"prompt": prompt, "field": field, "param": param, "format": format, "limit": limit}
    if data is None:
        example = one_example(constraint, input, param, prompt)
        constraint.bind_example(example)  # fails before the model takes its time to load
    else:
        records = load_records(data, constraint, **reading)
    with Output(out, data, resume=resume, force=force) as output:
        from grammarc_runtime.jobs import Cluster, Job, Worker

        settings: dict[str, Any] = {"method": method, "prompt": prompt, "weights": weights or "all", "beams": beams}
        settings |= {"max_steps": max_steps, "max_length": max_length, "g": g, "soft": soft, "timeout": timeout}
        job = Job(
            constraint=constraint, model=model, options=settings, device=device, dtype=dtype, batch_size=batch_size
        )
        with output.reserved():
            runner = Cluster(job, workers, ray) if ray or (workers or 1) > 1 else Worker(job)
        output.job = describe_job(
            job, data, fields=pairs("--field", field), params=pairs("--param", param), limits=limits_given(maxima)
        )
        if data is None:
            assert isinstance(runner, Worker)
            all_valid = run_example(runner, example, output)
        else:
            total = sum(1 for _ in load_records(data, constraint, **reading)) if is_file(data) else limit
            all_valid = run_records(runner, records, total, output)
    if not all_valid:
        raise typer.Exit(SOME_INVALID)
