"""Whether a reply makes a call, or only speaks of one. An application runs a call, so a doubt counts against it."""

from __future__ import annotations

import re

from grammarc import RecoveryError
from grammarc_runtime.request import Request

_AROUND_JSON = re.compile(r"([^{]*)\{.*\}(.*)", re.S)
_OPENING_TAG = re.compile(r"(<[^<>\s]+>|\[[A-Z_]+\])[\s\[]*\Z")
_MARKUP = re.compile(r"<[^<>\s]+>|```\w*")
_LETTER = re.compile(r"[^\W\d_]")
_QUESTION_MARK = re.compile("[?？؟]")


def follows_a_result(request: Request) -> bool:
    """Whether the chat ends with a tool's result, so that prose is the turn's natural end."""
    return bool(request.messages[-1]["role"] == "tool")


def only_mentions_a_call(request: Request, reply: str) -> bool:
    """Whether the reply's JSON belongs to its prose, as in "I have called {…}." or "Shall I run this?".

    After a tool's result, any words beside it show that. Before one, a model may well introduce its call, so only a
    question does, or a sentence that goes on after it. JSON that a tag sets off is always a call."""
    found = _AROUND_JSON.fullmatch(reply)
    if found is None or _OPENING_TAG.search(found[1]) or reply.count("{") != reply.count("}"):
        return False
    before, after = (_MARKUP.sub("", part) for part in found.groups())
    if follows_a_result(request):
        return bool(_LETTER.search(before + after))
    goes_on = _LETTER.search(before.rpartition("\n")[2]) and _LETTER.search(after.partition("\n")[0])
    return bool(goes_on or _QUESTION_MARK.search(before + after))


def has_unlisted_argument(request: Request, reply: str) -> bool:
    """Whether recovery would leave out one of a call's arguments. Without `dry_run`, a call does something else."""
    try:
        fixes = request.language.recover(reply).fixes if request.language.constraint.tools else ()
    except RecoveryError:
        return False
    return any(_open_braces(reply[: fix.position]) > 1 for fix in fixes if fix.kind == "drop" and ":" in fix.old)


def _open_braces(text: str) -> int:
    return text.count("{") - text.count("}")
