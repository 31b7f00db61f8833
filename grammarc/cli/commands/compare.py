"""`grammarc compare`: each method's validity, conversion rate, accuracy and time."""

from __future__ import annotations

import dataclasses
from contextlib import ExitStack
from typing import Annotated, Any

import typer

from grammarc.cli import options, served
from grammarc.cli.console import counted, progress, say, warn
from grammarc.cli.escaping import json_line, visible_lines
from grammarc.cli.failure import SOME_INVALID
from grammarc.cli.loading import MODEL_FIELDS, load_records, load_spec_or_field, template_options

FORMAT = 1

_SERVED_METHODS = ("recover", "repair", "mask", "auto")
_METHOD_HELP = "A method, with :N for a beam width of its own. Repeatable. Default: mask, mask:5, repair, nudge, auto."


def compare(
    spec: options.SpecOrField,
    data: options.Data,
    model: options.Model,
    method: Annotated[list[str] | None, typer.Option(metavar="NAME", help=_METHOD_HELP)] = None,
    metric: Annotated[str, typer.Option(metavar="NAME", help="exact, token-accuracy or token-f1.")] = "exact",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line per method.")] = False,
    prompt: options.Prompt = None,
    system: options.System = None,
    template_option: options.TemplateOption = None,
    whitespace: options.Whitespace = None,
    weights: options.Weights = "all",
    beams: options.Beams = 1,
    max_steps: options.MaxSteps = 100,
    max_length: options.GrowingLength = None,
    device: options.Device = "cpu",
    model_name: served.ModelName = None,
    dialect: served.Dialect = None,
    concurrency: served.Concurrency = None,
    param: options.Param = None,
    field: options.Field = None,
    format: options.DataFormat = None,
    encoding: options.Encoding = None,
    thinking: options.Thinking = None,
    limit: options.Limit = None,
    maxima: options.Max = None,
) -> None:
    """Measure each method against plain decoding. Accuracy needs a `target` field."""
    constraint = load_spec_or_field(spec, maxima, thinking)
    for_template = template_options(template_option)
    reading: dict[str, Any] = {"prompt": prompt, "field": field, "param": param, "format": format, "limit": limit}
    records = list(load_records(data, constraint, optional=MODEL_FIELDS, encoding=encoding, **reading))
    good = [record for record in records if record.error is None]

    import grammarc_runtime as rt
    from grammarc_runtime import compare as comparing

    server = served.server_options(model, model_name, dialect, concurrency, {"--device": device != "cpu"})
    loaded = rt.from_pretrained(model, device=device) if server is None else rt.from_server(model, **server)
    usual = comparing.DEFAULT_METHODS if server is None else _SERVED_METHODS
    with ExitStack() as bar:
        advances = {}

        def follow(label: str, done: int, total: int) -> None:
            if done == 1:
                bar.close()
                advances[label] = bar.enter_context(progress(label, total))
            advances[label]()

        comparison = comparing.compare(
            loaded,
            constraint,
            [record.fields for record in good],
            [name.strip() for names in method for name in names.split(",")] if method else usual,
            metric,
            beams=beams,
            progress=follow,
            prompt=prompt,
            system=system,
            template_options=for_template,
            whitespace=whitespace,
            weights=weights,
            max_steps=max_steps,
            max_length=max_length,
        )

    causes = {good[index].index: cause for index, cause in comparison.left_out.items()}
    for record in records:
        if cause := record.error or causes.get(record.index):
            warn(f"{record.where}: {cause}; left out")
    for row in comparison.rows:
        if row.failed:
            warn(f"{row.method} failed on {counted(row.failed, 'example')}; the first: {comparison.errors[row.method]}")
    if comparison.rows[0].accuracy is None:
        say("no record has a `target`, so there is no accuracy; --field target=NAME reads it from another field")
    if as_json:
        sizes = {"examples": comparison.examples, "initially_invalid": comparison.initially_invalid}
        for row in comparison.rows:
            print(json_line({"format": FORMAT, **dataclasses.asdict(row), "metric": metric, **sizes}))
    else:
        print(visible_lines(str(comparison)))
    if comparison.examples < len(records) or comparison.errors:
        raise typer.Exit(SOME_INVALID)
