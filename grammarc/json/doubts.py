"""What makes a mended JSON text a guess: a reading that is nearly as cheap, and gives other data.

Only a mending that moves the border of a value, or settles what a backslash is, can have such a rival.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from grammarc.json.spans import spans
from grammarc.recovery.result import Fix, origin_of, quoted

_CLOSING = {'"': '"', "'": "'", "“": '”“"', "„": '”“"', "”": '”“"', "‘": "’‘", "`": "`"}  # by a string's first mark
_ANY_QUOTE = re.compile(r"""\\"|['“”‘’]""")
_APOSTROPHE = re.compile(r"(?<=[^\W\d_])['’](?=[^\W\d_])")
_PARTS = {
    "[": r"Q\s*[\]},]|[,\[{]\s*Q|\A[^Q]*\sQ[^Q]*\Z|Q\s+Q|QQ\w|\A[^Q]*[^Q\s]Q\s.*\sQ",
    "{": r"Q\s*[\]}]|[\[{]Q|Q.*[:=]",
}
"""By what holds a string whose own mark is Q: where it would come apart, had a comma or a quote been left out."""
_COMMENT_IN_WORDS = re.compile(r"[ \t]*#|//|/\*")
_COMMENT_IN_STRING = re.compile(r'\s(?:#|//|/\*)[^"]*\Z')
_NEXT_MEMBER = re.compile(r""",\n\s*(?:["'{\[]|\w+\s*:)""")
_ESCAPE = re.compile(r"\\(?:([bfnrt])(?=[a-z])|.)", re.S)
_NO_ESCAPE = re.compile(r"(?<!\\)\\[bf][a-z]{3}|\b[A-Z]:\\[bfnrt][a-z]")  # a command of LaTeX, or a path
_NEARBY = 200  # characters before a backslash that are searched for the start of a formula


def moved_borders(text: str, output: str, fixes: Sequence[Fix]) -> Iterator[str]:
    """Each doubt, in words. `fixes` make `output` of `text`."""
    for fix, comment in pairwise([Fix("", 0, "", ""), *fixes]):
        if comment.kind == "drop" and comment.old.startswith(("#", "/")):
            follows_words = (fix.kind, fix.new) == ("insert", '"') and _COMMENT_IN_WORDS.match(text, fix.end)
            if (follows_words and not text[fix.end : comment.position].strip()) or text[comment.position - 1] == '"':
                yield f"{quoted(comment.old)} may be a comment, or a part of a value"
    for fix in (it for it in fixes if it[::2] == ("escape", "\n") and _NEXT_MEMBER.match(text, it.position - 1)):
        yield f"{quoted(text[: fix.position].rpartition(chr(10))[2].strip())} may lack its closing quote"
    if (
        output[-1] in "]}"
        and text[-1] == '"'
        and text[:-1].rstrip(" \t").endswith((",", "\n"))
        and len(re.findall(r'(?<!\\)"', text)) % 2 == 0
    ):
        yield "the last quote may end a string, or start another"
    for fix in (it for it in fixes if it.new.startswith('",')):
        if _COMMENT_IN_STRING.search(line := text[: fix.position].rpartition("\n")[2]):
            yield f"the quote that {quoted(line.strip())} lacks may belong before its comment, or after"
    if output[0] == "[" and "," in text and '"' not in text and any(fix.old == ";" for fix in fixes):
        yield "the commas may be inside the items that the semicolons part"
    for span in spans(output) if fixes and _ANY_QUOTE.search(output) else ():
        if span.first < span.start and _inner_marks(text, output, fixes, span.first, span.key_end).count("Q"):
            yield f"{quoted(output[span.first : span.key_end])} may be one key, or more with something missing"
        if span.parent and output[span.start] == '"':
            inside = _inner_marks(text, output, fixes, span.start, span.end)
            is_open = fixes[-1].kind == "close" and not output[span.end :].strip("]}")
            is_unpaired = inside.count("Q") % 2 and ("," in inside or (is_open and re.search(r"\SQ\s", inside)))
            if (
                is_unpaired
                or (is_open and re.search(r",\s*Q", inside))
                or re.search(_PARTS[output[span.parent.start]], inside, re.S)
            ):
                yield f"{quoted(output[span.start : span.end])} may be one string, or more with something missing"


def _inner_marks(text: str, output: str, fixes: Sequence[Fix], start: int, end: int) -> str:
    """The inside of a string of the output as it was written, with Q for each mark that could have closed it."""
    if not _ANY_QUOTE.search(output, start, end):
        return ""
    written = text[origin_of(start, fixes) : origin_of(end - 1, fixes)]
    if written[:1] not in _CLOSING or written.startswith(written[0] * 3):
        return ""
    inside = _APOSTROPHE.sub("_", re.sub(r"\\.|Q", "_", written[1:]))
    return re.sub(f"[{_CLOSING[written[0]]}]", "Q", inside)


def with_backslashes(text: str, fixes: list[Fix]) -> list[list[Fix]]:
    """A writer who has left one backslash unescaped has left the others so too. Those that plainly start no escape,
    as in `\\frac` and `$\\times$`, are escaped. If one before a word still may, there are two readings."""
    settled = {fix.position for fix in fixes if fix.old == "\\"}
    dropped = [range(fix.position, fix.end) for fix in fixes if fix.kind == "drop" and "\\" in fix.old]
    plain, doubtful = list[Fix](), list[Fix]()
    for found in _ESCAPE.finditer(text) if settled or _NO_ESCAPE.search(text) else ():
        if found[1] and (start := found.start()) not in settled and not any(start in it for it in dropped):
            in_formula = re.split("[\"']", text[max(0, start - _NEARBY) : start])[-1].count("$") % 2
            (plain if found[1] in "bf" or in_formula else doubtful).append(Fix("escape", start, "\\", "\\\\"))
    ways = [plain, plain + doubtful] if doubtful else [plain]
    return [sorted(fixes + way, key=lambda fix: (fix.position, bool(fix.old))) if way else fixes for way in ways]
