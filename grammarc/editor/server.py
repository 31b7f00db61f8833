"""The language server. The compiler works in other threads, so that a slow spec holds up no request about names."""

from __future__ import annotations

import asyncio
import re
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.workspace import ServerTextPosition, TextDocument

from grammarc.editor.analysis import Analysis, Note
from grammarc.editor.names import Names, Word
from grammarc.errors import GrammarcError
from grammarc.textfile import read_text

_KINDS = {
    "keyword": lsp.CompletionItemKind.Keyword,
    "rule": lsp.CompletionItemKind.Class,
    "variable": lsp.CompletionItemKind.Variable,
    "function": lsp.CompletionItemKind.Function,
}
_WORD = re.compile(r"\w+|.?")

# Each change brings the whole text, as pygls would count a line separator in a comment as the end of a line.
server = LanguageServer("grammarc", version("grammarc"), text_document_sync_kind=lsp.TextDocumentSyncKind.Full)
_analyses: dict[str, Analysis] = {}  # by the URI of each open document
_checking: dict[str, asyncio.Lock] = {}


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
async def check(params: lsp.DidOpenTextDocumentParams | lsp.DidChangeTextDocumentParams) -> None:
    await _check(params.text_document.uri)


@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
async def check_others(params: lsp.DidSaveTextDocumentParams) -> None:
    """They may import the file that was saved."""
    await asyncio.gather(*(_check(uri) for uri in _analyses if uri != params.text_document.uri))


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def forget(params: lsp.DidCloseTextDocumentParams) -> None:
    _analyses.pop(params.text_document.uri, None)
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def definition(params: lsp.DefinitionParams) -> list[lsp.Location]:
    document, names, offset = _place(params.text_document.uri, params.position)
    word = names.at(offset)
    return [_location(document, it) for it in (names.definitions(word) if word else ())]


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["%"]))
def completion(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    _, names, offset = _place(params.text_document.uri, params.position)
    return [lsp.CompletionItem(word, kind=_KINDS[kind]) for word, kind in names.completions(offset).items()]


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
async def hover(params: lsp.HoverParams) -> lsp.Hover | None:
    """It is plain text, so that no string of a rule is taken for markup."""
    document, names, offset = _place(uri := params.text_document.uri, params.position)
    if not (word := names.at(offset)) or uri not in _analyses:
        return None
    try:
        lines = list(map(repr, await asyncio.to_thread(_analyses[uri].samples, word.text)))
    except GrammarcError as error:
        lines = [str(error)]
    content = lsp.MarkupContent(lsp.MarkupKind.PlainText, "\n".join(lines))
    return lsp.Hover(content, _location(document, word).range) if lines else None


async def _check(uri: str) -> None:
    """One version of a document is checked at a time, and one that has been replaced meanwhile is passed over."""
    document = server.workspace.get_text_document(uri)
    analysis, version = _analyses.setdefault(uri, Analysis(Path(document.path))), document.version
    stages = analysis.notes(text := _text_of(document))

    def is_current() -> bool:
        return _analyses.get(uri) is analysis and document.version == version

    async with _checking.setdefault(uri, asyncio.Lock()):
        while is_current() and (notes := await asyncio.to_thread(next, stages, None)) is not None and is_current():
            diagnostics = [_diagnostic(document, text.split("\n"), note) for note in notes]
            server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, diagnostics, version))


def _text_of(document: TextDocument) -> str:
    return re.sub(r"\r\n?", "\n", document.source)


def _place(uri: str, position: lsp.Position) -> tuple[TextDocument, Names, int]:
    """The editor counts a line in UTF-16, unless it has agreed to another unit."""
    document = server.workspace.get_text_document(uri)
    lines = (text := _text_of(document)).split("\n")
    own = document.position_codec.position_from_client_units([f"{line}\n" for line in lines], position)
    return document, Names(text, Path(document.path)), sum(len(line) + 1 for line in lines[: own.line]) + own.character


def _range(document: TextDocument, lines: list[str], line: int, start: int, end: int) -> lsp.Range:
    ends = (
        document.position_codec.position_to_client_units(lines, ServerTextPosition(line, it)) for it in (start, end)
    )
    return lsp.Range(*ends)


def _location(document: TextDocument, word: Word) -> lsp.Location:
    is_own = word.path == Path(document.path)
    text = _text_of(document) if is_own else read_text(word.path, word.end)
    line, column = text.count("\n", 0, word.start), word.start - text.rfind("\n", 0, word.start) - 1
    place = _range(document, text.split("\n"), line, column, column + word.end - word.start)
    return lsp.Location(document.uri if is_own else word.path.resolve().as_uri(), place)


def _diagnostic(document: TextDocument, lines: list[str], note: Note) -> lsp.Diagnostic:
    line = min(note.line, len(lines)) - 1
    word = _WORD.match(lines[line], note.start)
    place = _range(document, lines, line, note.start, note.end or (word.end() if word else note.start))
    severity = lsp.DiagnosticSeverity.Error if note.is_error else lsp.DiagnosticSeverity.Warning
    return lsp.Diagnostic(range=place, message=note.message, severity=severity, source="grammarc")
