"""`grammarc run SPEC --input TEXT`: one example, and each output on its way to being valid."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rich.table import Column, Table
from rich.text import Text

from grammarc.cli.console import counted, err, out, say, visible
from grammarc.cli.marks import marked
from grammarc.cli.records import Record
from grammarc.cli.records.tally import FATES, fate
from grammarc.cli.run_output import Output

if TYPE_CHECKING:
    from grammarc_runtime.jobs import Worker


def run_example(worker: Worker, example: dict[str, Any], output: Output) -> bool:
    """The trace goes to standard error, and the final output alone to standard output."""
    constraint = worker.job.constraint
    language = constraint.bind_example(example)
    with output.reserved():
        result = worker.enforce([example])[0].to_dict()
    if output.file:
        output.write(Record(0, "", example), result)
    kind = fate(result)
    table = Table(Column("step", justify="right"), Column("output", overflow="fold"), box=None, pad_edge=False)
    table.add_column("g", justify="right")
    for number, step in enumerate(result["trace"], 1):
        last = number == len(result["trace"])
        label = result["method"] if last and kind in ("masked", "repaired") else str(step["step"])
        text = marked(step["output"], language.repair(step["output"]).edits, constraint.output_unit)
        table.add_row(label, text, Text(f"{step['g']:g}", "red" if step["g"] else "green"))
    err.print(table, soft_wrap=False)
    for line in result["initial_broken"]:
        say(" ".join(line.split()), "the first output broke: ", "dim")
    steps = f" after {counted(result['steps'], 'step')}" if result["steps"] else ""
    say(FATES[kind] + steps + (", past --max-length" if result["over_length"] else ""))
    if result["initial_g"] and (hint := constraint.hint(result["initial_output"])):
        say(hint, "hint: ", "bold cyan")
    print("\n".join(map(visible, result["output"].split("\n"))) if out.is_terminal else result["output"])
    return bool(result["valid"])
