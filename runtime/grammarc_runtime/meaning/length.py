"""How long an answer may get where the user has set no `max_length`."""

from __future__ import annotations

import re
from contextlib import suppress

from grammarc import GrammarcError
from grammarc_runtime.meaning.schemas import Listed
from grammarc_runtime.request import FIRST_LENGTH, Request

_REPEATED = 512
"""A text has fallen into a loop if its last characters, this many, have come twice before."""


def deserves_more_room(request: Request, text: str) -> bool:
    """Whether a text that was cut off is still on its way to being valid. Where tools may be called, prose is an
    answer too, and a call may yet follow."""
    return not is_looping(request, text) and (bool(request.language.constraint.tools) or is_unfinished(request, text))


def is_looping(request: Request, text: str) -> bool:
    """An answer may well repeat itself for a while, so one that has not had more room yet is given the benefit."""
    return request.max_length > FIRST_LENGTH and len(text) > _REPEATED and text.count(text[-_REPEATED:]) > 2


def is_unfinished(request: Request, text: str) -> bool:
    """Whether the text stops before or inside its answer, and not in some prose."""
    answer, language = request.after_thinking(text).strip(), request.language
    if language.constraint.is_json and Listed(request).is_foreign(answer) and not language.prefix().extend(answer):
        return False
    if not answer or answer.count("```") % 2:
        return True
    if language.constraint.is_json:
        is_open = answer.count("{") > answer.count("}") or answer.count("[") > answer.count("]")
        if is_open or (re.match(r"<\w", answer) and not answer.endswith(">")):  # some models put tags around a call
            return True
    with suppress(GrammarcError):
        prefix = language.prefix().extend(answer)
        if prefix is not None:
            return not (prefix.valid and language.constraint.is_json and answer.endswith(("}", "]", '"')))
        return language.recover(text).truncated
    return False
