"""How a stretch stands in the text around it. This is told from lines, brackets and punctuation, and from no word."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import lru_cache

LETTER = r"0-9A-Za-z_\u00c0-\u1fff"
"""The characters of scripts that put spaces between their words, for use inside a class."""
OPENERS, CLOSERS = "{[(<", "}])>"
FENCE = "```"

_UNSPACED = r"[\u3040-\ud7ff]"  # letters of Chinese, Japanese and Korean
_NEARBY = 400  # characters searched on either side: more than a clause has
_DECORATIONS = (
    *((mark, mark) for mark in ("**", "__", "*", "`", '"', "'", "$")),
    *(("“", "”"), ("«", "»"), ("「", "」"), ("\\boxed{", "}"), ("\\(", "\\)"), ("\\[", "\\]")),
)
_LINE_START = r"(?:\A|\n|```\w*|<[\w|/]+>)(?:#+ )?[ \t]*"
_STARTS_LINE = re.compile(_LINE_START + r"\Z")
_ENDS_LINE = re.compile(r"[\]}]*\**[.,;!。]?\**[ \t]*(?:\Z|[\r\n]|```|<[/|]|(?://|#|--) )")
_AFTER_COLON = re.compile(r"[:：][\s*]*\Z")
_LABEL = re.compile(r"""(?:\A|\n|, (?=.*\Z))[ \t]*["']?(\w+)["']?[ \t]*[:=]\s*\Z""")
_STARTS_SENTENCE = re.compile(r"(?:[.!?]\s+|[。！？])\Z")
_ENDS_SENTENCE = re.compile(r"\**[.!](?:\s|\Z)|[。！]")
_ENDS_CLAUSE = re.compile(r"[,;](?:\s|\Z)|[，；]| \(")
_GOES_ON = re.compile(r"\s+[A-Z]{2,}\b(?!:)")  # with a keyword
_MAY_PRECEDE = re.compile(
    rf"""(?:{_LINE_START}(?:[-*>•] +|\d+[.)] +)?|[^\W\d][,;)]? +(?:[–—] +)?|{_UNSPACED}|\D[.!?] +|\d\. +"""
    r"""|[:：][*]* +|\D[:：]|[。，、！？] *)\Z"""
)
_MAY_FOLLOW = re.compile(
    rf"""\.?\**\s*\Z|\.?\**[ \t]*(?:[\r\n]|```|<[/|])|[.,;:!?]+(?:\Z|\s(?![-+*/^] ))|[。，、；：！？]|{_UNSPACED}"""
    r"""|\s+(?:[^\W\d]|[(\[“"=—–]|(?://|--) )"""
)
_CLAUSE_END = re.compile(r"[.!?:;,](?:\s|\Z)|[`。：]|\*\*|\n\s*\n|</?[a-z]+>")
_NUMBERED_POINT = re.compile(r"\d+[.)] +\S")
_DASH = re.compile(r"[^\W\d] [–—] ")
_NO_CODE = re.compile(r"[\s;]*(?:(?:--|#|//|=).*)?")
_BRACKET = re.compile(r'"(?:[^"\\\n]|\\.){0,1000}"|[\[\]{}()]')
_PARAGRAPH_END = re.compile(r"(?<=\n)[ \t]*```|```\w*[ \t\r]*$|\n\s*\n(?=[^\W\d_])", re.M)
"""A fence in the middle of a line may be inside a string."""
_CLOSING_FENCE = re.compile(r"```[ \t]*(?:\r?\n|\Z)")
_CUT_AT = re.compile(r"\s*(?:`|</|<\||\.?\s*\Z)")
_PROSE_LINE = re.compile(r"\n[^\W\d_]")
_STRUCTURE = re.compile(r'[\]}]|"\s*:')


def before(text: str, start: int, most: int = 60) -> str:
    """What precedes, with a letter in place of what is left out."""
    return text[:start] if start <= most else "x" + text[start - most : start]


def decorated(text: str, start: int, end: int) -> tuple[int, int]:
    """The stretch together with the quotes, emphasis and typesetting around it."""
    first, last = start - text.endswith(("\\( ", "\\[ "), 0, start), end + text.startswith((" \\)", " \\]"), end)
    for opening, closing in _DECORATIONS:
        if text.endswith(opening, 0, first) and text.startswith(closing, last) and not text.startswith(FENCE, last):
            return decorated(text, first - len(opening), last + len(closing))
    is_in_brackets = text[start - 1 : start] + text[end : end + 1] == "()" and text[start:end].isalpha()
    return (start - 1, end + 1) if is_in_brackets else (start, end)


def starts_line(text: str, start: int) -> bool:
    return bool(_STARTS_LINE.search(before(text, start)))


def ends_line(text: str, end: int) -> bool:
    return bool(_ENDS_LINE.match(text, end))


def ends_sentence(text: str, end: int) -> bool:
    return ends_line(text, end) or bool(_ENDS_SENTENCE.match(text, end))


def ends_clause(text: str, end: int) -> bool:
    return ends_sentence(text, end) or bool(_ENDS_CLAUSE.match(text, end))


def is_block(text: str, start: int, end: int) -> bool:
    """Whether it has its lines, a code fence, a pair of tags or LaTeX's box to itself."""
    first, last = decorated(text, start, end)
    return "\\boxed{" in text[first:start] or (starts_line(text, first) and ends_line(text, last))


def is_announced(text: str, start: int) -> bool:
    """Whether it starts a line or a sentence, or follows a colon."""
    return any(pattern.search(before(text, start)) for pattern in (_STARTS_LINE, _AFTER_COLON, _STARTS_SENTENCE))


def follows_colon(text: str, start: int) -> bool:
    return bool(_AFTER_COLON.search(before(text, start)))


def label_of(text: str, start: int) -> str | None:
    """The one word, with its colon, that leads up to it on its line."""
    found = _LABEL.search(before(text, start))
    return found[1] if found else None


def is_joined(text: str, start: int, end: int) -> bool:
    """Whether it is part of a word, a number or a formula: whether more than prose touches it."""
    if text[start] in OPENERS and text[end - 1] in CLOSERS and text[start] != "(":
        return False
    start, end = decorated(text, start, end)
    return not (_MAY_PRECEDE.search(before(text, start)) and _MAY_FOLLOW.match(text, end))


def is_markup(text: str, start: int) -> bool:
    """Whether what starts here numbers a point, is a fence or a bracket of LaTeX, or is a dash between words."""
    if _NUMBERED_POINT.match(text, start):
        return not before(text, start).rpartition("\n")[2].strip()
    if text[start] == "`":
        return FENCE in text[max(0, start - 2) : start + 3]
    if text[start] in "–—":
        return bool(_DASH.match(text, max(0, start - 2)))
    return text.endswith(("\\boxed{", "\\(", "\\["), 0, start + 1)


def is_fenced(text: str, start: int) -> bool:
    return bisect_right(_fence_ends(text), start) % 2 == 1


@lru_cache(maxsize=1)
def _fence_ends(text: str) -> list[int]:
    return [fence.end() for fence in re.finditer(FENCE, text)]


def closing_mark(text: str, start: int, reached: int) -> int | None:
    """Where the fence, the backtick or the quote closes that `start` is in, if that is before `reached`."""
    opening = FENCE if is_fenced(text, start) else text[start - 1 : start]
    found = text.find(opening, start, reached + len(opening) - 1) if opening in (FENCE, "`", '"') else -1
    return None if found < 0 else found


def runs_on(text: str, start: int, end: int) -> bool:
    """Whether the words after it are more of it: they are in capitals, or it starts their line."""
    if decorated(text, start, end)[0] < start or text[end - 1] == ";":
        return False
    is_followed = re.match(r" +[^\W\d]", text[end : end + _NEARBY])
    return bool(_GOES_ON.match(text, end) or (is_followed and starts_line(text, start)))


def runs_on_in_its_block(text: str, start: int, end: int) -> bool:
    """Whether code that is no comment follows it in a fence, before a blank line or the end of a statement."""
    if not is_fenced(text, start) or text[end - 1] == ";":
        return False
    lines = re.split(r"\n\s*\n", text[end:].partition(FENCE)[0])[0].splitlines()
    return not all(map(_NO_CODE.fullmatch, lines))


def neighbours(text: str, start: int, end: int) -> tuple[str, str]:
    """The rest of its code block, or else of its clause, before and after it."""
    if is_fenced(text, start):
        return text[:start].rpartition(FENCE)[2].partition("\n")[2], text[end:].partition(FENCE)[0]
    start, end = decorated(text, start, end)
    earlier = _CLAUSE_END.split(text[max(0, start - _NEARBY) : start])[-1]
    later = "" if text[end - 1] == ";" else _CLAUSE_END.split(text[end : end + _NEARBY])[0]
    return earlier, "" if later.lstrip().startswith("=") else later


def paragraph_end(text: str, position: int) -> int:
    found = _PARAGRAPH_END.search(text, position)
    return found.start() if found else len(text)


def end_of_brackets(text: str, start: int, reached: int) -> int | None:
    """Where the brackets that open at `start` close, if they do in the paragraph of `reached`."""
    depth = 0
    for found in _BRACKET.finditer(text, start, paragraph_end(text, reached)):
        depth += (found[0] in "{[(") - (found[0] in "}])")
        if depth <= 0 and found.end() > reached:
            return found.end()
    return None


def cut_point(text: str, start: int, reached: int) -> int | None:
    """Where an unfinished answer that can be read up to `reached` stops, if nothing but prose comes after it."""
    if is_fenced(text, start) and (fence := _CLOSING_FENCE.search(text, start)):  # an open string reads on past it
        reached = min(reached, fence.start())
    paragraph = paragraph_end(text, start)
    if paragraph < reached and text[paragraph] == "\n" and not _STRUCTURE.search(text, paragraph):
        reached = paragraph  # what follows a blank line is prose, though it could be read as words without quotes
    elif not _CUT_AT.match(text, reached):
        reached = text.rfind("\n", start, reached + 1)
        if reached < 0 or not _PROSE_LINE.match(text, reached) or _STRUCTURE.search(text, reached):
            return None
    return start + len(text[start:reached].rstrip("\r\n"))
