"""The arguments and options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Spec = Annotated[
    str,
    Argument(
        metavar="SPEC", help="A shipped spec's name; a .cfg, .gbnf, .ebnf, .lark or .json file; or FILE.py:MODEL."
    ),
]
SpecOrField = Annotated[
    str,
    Argument(
        metavar="SPEC",
        help="A shipped spec's name; a .cfg, .gbnf, .ebnf, .lark or .json file; FILE.py:MODEL; or field:NAME, for "
        "each record's own schema or tools.",
    ),
]
_DATA_HELP = "JSON Lines, a JSON array, CSV, TSV, Excel, Parquet, CoNLL columns or plain text; - is standard input."
Data = Annotated[str, Argument(metavar="DATA", help=_DATA_HELP)]
OptionalData = Annotated[str | None, Argument(metavar="DATA", help=_DATA_HELP)]

OneInput = Annotated[str | None, Option("--input", metavar="TEXT", help="The example's input.")]
Field = Annotated[
    list[str] | None,
    Option("--field", metavar="NAME=SOURCE", help="Read a field from another name, as in input=context. Repeatable."),
]
Param = Annotated[
    list[str] | None,
    Option("--param", metavar="NAME=VALUE", help="A param of the spec, for every example. Repeatable."),
]
Max = Annotated[
    list[str] | None,
    Option("--max", metavar="NAME=N", help="Set one of the compiler's limits, as in work=1000000000. Repeatable."),
]
Limit = Annotated[int | None, Option("--limit", min=1, metavar="N", help="Read only the first N records.")]
DataFormat = Annotated[
    str | None,
    Option("--format", metavar="NAME", help="jsonl, json, csv, tsv, xlsx, parquet, conll or text. Default: from DATA."),
]
Encoding = Annotated[
    str | None, Option("--encoding", metavar="NAME", help="DATA's encoding, such as cp1252, if it is detected wrongly.")
]
Thinking = Annotated[
    tuple[str, str] | None,
    Option("--thinking", metavar="OPEN CLOSE", help="The model's tags around its thinking, if they are not <think>."),
]
Results = Annotated[
    Path | None,
    Option("--output", "-o", metavar="OUT", help="Write results here: .jsonl, .json, .csv, .tsv, .xlsx or .parquet."),
]
Resume = Annotated[bool, Option("--resume", help="Finish the job whose results are in OUT.")]
Force = Annotated[bool, Option("--force", help="Replace OUT if it exists.")]
Seed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, metavar="N", help="The seed of every random choice.")]

Model = Annotated[
    str,
    Option(
        "--model",
        "-m",
        metavar="NAME",
        help="A Hugging Face name or folder, a trained model's folder, or a server's URL.",
    ),
]
Device = Annotated[str, Option("--device", metavar="DEVICE", help="cpu, cuda or cuda:N.")]
Dtype = Annotated[str | None, Option("--dtype", metavar="NAME", help="float32, bfloat16 or float16.")]
Prompt = Annotated[
    str | None,
    Option("--prompt", metavar="TEXT", help="What the model reads, with fields filled in: '{input} Q: {question}'."),
]
System = Annotated[
    str | None, Option("--system", metavar="TEXT", help="The system message, for each record that has none.")
]
TemplateOption = Annotated[
    list[str] | None,
    Option("--template-option", metavar="NAME=VALUE", help="For the chat template: enable_thinking=false. Repeatable."),
]
Whitespace = Annotated[
    int | None,
    Option("--whitespace", min=0, metavar="N", help="Under a schema, allow at most N whitespace characters in a row."),
]
Weights = Annotated[
    str,
    Option("--weights", metavar="GROUP", help="What to nudge: all, encoder, decoder, attention, output, or a pattern."),
]
Beams = Annotated[int, Option("--beams", min=1, metavar="N", help="The width of the beam search.")]
MaxSteps = Annotated[int, Option("--max-steps", min=0, metavar="N", help="The most nudging steps for one example.")]
MaxLength = Annotated[int, Option("--max-length", min=1, metavar="N", help="The most model tokens in one output.")]
GrowingLength = Annotated[
    int | None,
    Option(
        "--max-length", min=1, metavar="N", help="The most model tokens in one output. Default: as many as it needs."
    ),
]
