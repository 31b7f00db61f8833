"""How soon `grammarc lsp` answers on the largest shipped spec, through a real client: `python -m benchmarks.editor`."""

from __future__ import annotations

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Awaitable
from pathlib import Path
from statistics import median

import pytest_lsp
from lsprotocol import types as lsp

from benchmarks import tables
from grammarc.spec.library import shipped
from tests.cli.harness import COMMAND
from tests.editor.test_server import Editor


async def main() -> None:
    path = max(shipped().values(), key=lambda it: it.stat().st_size)
    text, times, client = path.read_text(encoding="utf-8"), defaultdict(list), pytest_lsp.make_test_lsp_client()
    await client.start_io(*COMMAND, "lsp")
    await client.initialize_session(lsp.InitializeParams(pytest_lsp.client_capabilities("visual-studio-code")))
    await (editor := Editor(client)).open(Path("edited.cfg").resolve(), text)

    async def timed(name: str, answer: Awaitable[object]) -> None:
        began = time.perf_counter()
        await answer
        times[name].append(1000 * (time.perf_counter() - began))

    heads = [number for number, line in enumerate(text.split("\n")) if re.match(r"\w+ +->", line)]
    for turn, line in enumerate(heads):
        editor.type(f"{text}Extra -> ({turn}")
        await timed("an error, after a change", editor.diagnostics())
        editor.type(f"{text}# {turn}")
        await timed("warnings and cases, after a change", editor.diagnostics())
        await asyncio.sleep(0.5)  # a pause in typing, in which the server looks for ambiguity
        for method in ("definition", "completion", "hover"):
            await timed(method, editor.ask(method, line, 1))
    await client.shutdown_session()
    await client.stop()
    rows = [[name, f"{median(own):.0f}", f"{max(own):.0f}"] for name, own in times.items()]
    tables.save("editor", [f"On `{path.name}`", "Median, ms", "Slowest"], rows)


if __name__ == "__main__":
    asyncio.run(main())
