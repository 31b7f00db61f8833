"""How an answer stands in the text around it: set off, in passing, or as a piece of something larger."""

from __future__ import annotations

import re

LETTER = r"0-9A-Za-z_\u00c0-\u1fff"
"""The characters of scripts that put spaces between their words, for use inside a class."""
OPENERS, CLOSERS = "{[(<", "}])>"
FENCE = "```"

_NEARBY = 400  # characters searched on either side: more than a clause has
_ANNOUNCED = re.compile(r"""(?:\A|[\n:：>]|```\w*|\\boxed\{|\\[(\[])[ \t"'`*“]*\Z|["`“*]\Z""")
_STATED = re.compile(r"""\b(?:is|are|be|was|say)[ \t"'`*“]+\Z""")
_ENDED = re.compile(r"""["'`*”]|[ \t]*(?:\Z|[\r\n<`。]|\\[)\]]|\}[$\\]|\}\.?\Z|[.!;](?!\w))""")
_CLAUSE_END = re.compile(r"[.!?:;,](?:\s|\Z)|[`。：]|\*\*|\n\s*\n|</?[a-z]+>| (?:is|are|be|was) ")
_JOINED_BEFORE = re.compile(rf"(?:[{LETTER}][-.,/']|\d:|(?<![.\w])\.|[-+/^=|&%\\~(\[{{√∛∑∫±] ?)\Z")
_JOINED_AFTER = re.compile(rf"[{LETTER}(\[%²³¹⁰-₟]|[-.,:/'*][{LETTER}]|!? ?[+/^|&\\]|! ?[-*]")
_TYPESET = re.compile(r"(?:\\boxed\{|\\[(\[]) ?\Z"), re.compile(r" ?(?:\}|\\[)\]])")  # LaTeX, before and after
_NUMBERED_POINT = re.compile(r"\d+[.)] +\S")
_DASH = re.compile(r"[^\W\d] [–—] ")
_CITED = re.compile(r"(?i)\b(?:sources?|references?|refs?|citations?|see)\W{1,3}\Z")
_NAMED = re.compile(r"(?i)\b(?:answer|result|final|actually|correct(?:ion|ed)?|instead)\b\W{0,4}(?:is|be)?\W{0,4}\Z")
_NO_CODE = re.compile(r"[\s;]*(?:(?:--|#|//|=).*)?")
_LIST_MARK = re.compile(r"(?:\A|\n) *- \Z")
_BRACKET = re.compile(r'"(?:[^"\\\n]|\\.){0,1000}"|[\[\]{}()]')
_PARAGRAPH_END = re.compile(r"```|\n\s*\n(?=[A-Z])")
_CUT_AT = re.compile(r"\s*(?:`|</|<\||\.?\s*\Z)")
_PROSE_LINE = re.compile(r"\n[A-Z][a-z]*[ ,:!']")
_STRUCTURE = re.compile(r'[\]}]|"\s*:')


def _before(text: str, start: int, most: int = 24) -> str:
    """What precedes, with a letter in place of what is left out. A few words say how an answer is introduced."""
    return text[:start] if start <= most else "x" + text[start - most : start]


def is_announced(text: str, start: int) -> bool:
    """Whether it starts a line, or follows a colon, a tag or an opening quote."""
    return bool(_ANNOUNCED.search(_before(text, start)))


def is_stated(text: str, start: int) -> bool:
    """Whether it follows a word such as "is"."""
    return bool(_STATED.search(_before(text, start)))


def is_ended(text: str, end: int) -> bool:
    """Whether its line, its sentence or its quotes end with it."""
    return bool(_ENDED.match(text, end))


def is_set_off(text: str, start: int, end: int) -> bool:
    return (is_announced(text, start) or is_stated(text, start)) and is_ended(text, end)


def is_joined(text: str, start: int, end: int) -> bool:
    """Whether it is part of a word, a number or a formula."""
    before = _before(text, start)
    if _TYPESET[0].search(before) and _TYPESET[1].match(text, end):
        return False
    if text[start] == "(" and (before[-1:].isalnum() or before.endswith(("√", "∛"))):  # the argument of a call
        return True
    if text[start] in OPENERS and text[end - 1] in CLOSERS:
        return False
    return bool((_JOINED_BEFORE.search(before) and not _LIST_MARK.search(before)) or _JOINED_AFTER.match(text, end))


def is_named(text: str, start: int) -> bool:
    """Whether the words before it call it the answer."""
    return bool(_NAMED.search(_before(text, start)))


def is_cited(text: str, start: int) -> bool:
    return bool(_CITED.search(_before(text, start)))


def is_markup(text: str, start: int) -> bool:
    """Whether what starts here numbers a point of a list, is a bracket of LaTeX's, or is a dash between words."""
    before = _before(text, start)
    if _NUMBERED_POINT.match(text, start):
        return not before.rpartition("\n")[2].strip()
    if text[start] in "–—":
        return bool(_DASH.match(text, max(0, start - 2)))
    return bool(text[start] != " " and _TYPESET[0].search(before + text[start]))


def is_fenced(text: str, start: int) -> bool:
    return text.count(FENCE, 0, start) % 2 == 1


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
    before = _CLAUSE_END.split(text[max(0, start - _NEARBY) : start])[-1]
    after = "" if text[end - 1] == ";" else _CLAUSE_END.split(text[end : end + _NEARBY])[0]
    return before, after.partition("=")[0] if after.lstrip().startswith("=") else after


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
    if reached == len(text) and text[:start].rstrip().rpartition("\n")[2].startswith(FENCE):
        fence = text.rfind("\n" + FENCE, start)  # an open string reads on past the end of its block
        reached = reached if fence < 0 else fence
    if text.startswith(FENCE, reached - 1):  # its first mark was taken for a quote
        reached -= 1
    if not _CUT_AT.match(text, reached):
        reached = text.rfind("\n", start, reached + 1)
        if reached < 0 or not _PROSE_LINE.match(text, reached) or _STRUCTURE.search(text, reached):
            return None
    return start + len(text[start:reached].rstrip("\r\n"))
