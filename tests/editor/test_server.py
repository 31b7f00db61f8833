"""`grammarc lsp`, through a real client."""

import asyncio
import random

import pytest

from grammarc.spec.library import shipped
from tests.cli.harness import COMMAND

pytest_lsp = pytest.importorskip("pytest_lsp", reason="needs the extras lsp and dev")

import pytest_asyncio  # noqa: E402
from lsprotocol import types as lsp  # noqa: E402

pytestmark = pytest.mark.asyncio(loop_scope="module")

ORDER = """%output chars
%import json (Number as Price)
param menu: list
Order -> Item (", " Item)* "😀" Price
Item -> any(copy(dish) for dish in menu)
Item -> "tea"
# example: {"menu": ["soup"]}
# valid: "tea😀1", "soup😀2.5"
"""


class Editor:
    def __init__(self, client):
        self.client, self.version = client, 0

    async def open(self, path, text):
        self.uri = path.as_uri()
        self.client.text_document_did_open(
            lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(self.uri, "grammarc", 0, text))
        )
        return await self.diagnostics()

    def type(self, text):
        self.version += 1
        document = lsp.VersionedTextDocumentIdentifier(self.version, self.uri)
        change = lsp.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))

    async def diagnostics(self):
        sent = await asyncio.wait_for(self.client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS), 60)
        return [(*place(it.range), it.severity.name, it.message) for it in sent.diagnostics]

    async def ask(self, method, line, character):
        params = getattr(lsp, f"{method.title()}Params")(
            text_document=lsp.TextDocumentIdentifier(self.uri), position=lsp.Position(line, character)
        )
        return await getattr(self.client, f"text_document_{method}_async")(params)


def place(range):
    return range.start.line, range.start.character, range.end.character


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def editor():
    client = pytest_lsp.make_test_lsp_client()
    await client.start_io(*COMMAND, "lsp")
    await client.initialize_session(lsp.InitializeParams(pytest_lsp.client_capabilities("visual-studio-code")))
    yield Editor(client)
    await client.shutdown_session()
    await client.stop()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"😀" Price', '"😀" Prise', (3, 32, 37, "Error", "no rule named 'Prise'; did you mean 'Price'?")),
        ('Item -> "tea"', 'Item -> ("tea"', (5, 8, 9, "Error", "this '(' is never closed")),
        ('"soup😀2.5"', '"pie😀2.5"', (7, 19, 29, "Error", "'pie😀2.5' should be valid, but: line 1, column 1: found")),
        ("# valid", '# invalid: "tea😀1"\n# valid', (7, 11, 19, "Error", "'tea😀1' should be invalid")),
        ('{"menu": ["soup"]}', "{}", (6, 11, 13, "Error", "")),
        ("# example", 'Spare -> "x"\n# example', (6, 0, 5, "Warning", "rule 'Spare' is unused")),
        ("json (Number", '"gone.cfg" (Number', (1, 8, 9, "Error", "no such spec file")),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_a_fault_is_shown_in_its_place_until_it_is_mended(editor, tmp_path, old, new, expected, ending):
    [(*where, message)] = await editor.open(tmp_path / "order.cfg", ORDER.replace(old, new).replace("\n", ending))
    assert (*where, message[: len(expected[-1])]) == expected
    editor.type(ORDER)
    assert await editor.diagnostics() == []


async def test_ambiguity_is_shown_after_the_quick_notes(editor, tmp_path):
    editor.uri = (tmp_path / "sum.cfg").as_uri()
    await editor.open(tmp_path / "sum.cfg", 'E -> E "+" E | "(" E ")" | "1"')
    for _ in range(600):
        await asyncio.sleep(0 if editor.client.diagnostics[editor.uri] else 0.1)
    assert "ambiguous" in editor.client.diagnostics[editor.uri][0].message


async def test_a_fault_in_an_import_is_shown_where_it_is_imported(editor, tmp_path):
    (tmp_path / "part.cfg").write_text('Part -> "a" (')
    [(line, *_, message)] = await editor.open(tmp_path / "main.cfg", 'S -> Part\n%import "part.cfg" (Part)')
    assert line == 1 and "part.cfg:1:13: this '(' is never closed" in message


async def test_names_are_found_in_a_spec_that_does_not_parse(editor, tmp_path):
    await editor.open(tmp_path / "order.cfg", ORDER + "Extra -> (")
    assert [place(it.range) for it in await editor.ask("definition", 3, 10)] == [(4, 0, 4), (5, 0, 4)]
    assert [place(it.range) for it in await editor.ask("definition", 4, 18)] == [(4, 27, 31)]
    assert [place(it.range) for it in await editor.ask("definition", 4, 36)] == [(2, 6, 10)]
    number, *_ = await editor.ask("definition", 3, 33)
    assert number.uri == shipped()["json"].resolve().as_uri()
    assert shipped()["json"].read_text(encoding="utf-8").split("\n")[number.range.start.line].startswith("Number ")

    async def offered(line, character):
        return {it.label for it in await editor.ask("completion", line, character)}

    assert await offered(8, 10) >= {"Item", "Price", "menu", "input", "span", "distinct"}
    assert (await offered(0, 8), await offered(5, 10), await offered(7, 5)) == (
        {"chars", "words", "json"},
        set(),
        set(),
    )
    assert "import" in await offered(1, 1) and "sql" in await offered(1, 8) and "Object" in await offered(1, 14)


async def test_hover_shows_strings_of_the_last_spec_that_compiled(editor, tmp_path):
    await editor.open(tmp_path / "order.cfg", ORDER)
    editor.type(ORDER + "Extra -> (")
    await editor.diagnostics()
    assert (await editor.ask("hover", 3, 10)).contents.value == "'tea'\n'soup'"
    assert all(float(it.strip("'")) is not None for it in (await editor.ask("hover", 3, 33)).contents.value.split("\n"))
    assert await editor.ask("hover", 4, 36) is None


async def test_no_half_written_spec_stops_it(editor, tmp_path):
    rng = random.Random(0)
    await editor.open(tmp_path / "any.cfg", "")
    for name in ("xml", "bio", "penman", "smiles"):
        text = shipped()[name].read_text(encoding="utf-8")
        for _ in range(10):
            start = rng.randrange(len(text))
            editor.type(
                damaged := text[:start]
                + rng.choice(["", '"', "(", "/", "\0"])
                + text[start + rng.choice([1, 9, 999]) :]
            )
            line = damaged.count("\n", 0, start)
            await asyncio.gather(
                *(editor.ask(it, line, rng.randrange(40)) for it in ("hover", "definition", "completion"))
            )
    editor.type("S -> T")
    while "no rule named 'T'" not in str(await editor.diagnostics()):
        pass
    assert editor.client.messages == []
