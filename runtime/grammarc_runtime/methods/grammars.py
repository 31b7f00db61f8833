"""A mask, written in each form of grammar that a server takes."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from grammarc import LimitError
from grammarc.sending import portable
from grammarc_runtime.example import Output
from grammarc_runtime.questions import AnswersQuestions, ExportedSpec, Mask
from grammarc_runtime.request import Request
from grammarc_runtime.wire import SentMask

_ROOTS = {"gbnf": "root ::=", "lark": "start:"}


def grammars_for(backend: AnswersQuestions, request: Request, mask: Mask, first: Output) -> Iterator[ExportedSpec]:
    """The model's `first` reply shows whether it thinks. A schema has no room for the way out."""
    constraint, whitespace = mask.language.constraint, request.masked_whitespace
    closing = _closing_tag(request, first) if first.asides.reasoning else None
    for form in backend.forms:
        if form == "spec":
            yield ExportedSpec(
                form, SentMask(mask.language, whitespace, mask.must_end, mask.way_out, closing).as_text()
            )
        elif form != "schema":
            with suppress(LimitError):
                text = mask.language.export(form, exact=False, whitespace=whitespace)
                text = _under_new_root(form, text, "answer", f'answer | "{mask.way_out}"') if mask.way_out else text
                if form == "gbnf" and closing and (backend.masks_thinking or closing in first.text):
                    text = _under_new_root(form, text, "after-thinking", f"{_up_to(closing)} after-thinking")
                yield ExportedSpec(form, text)
        elif constraint.json_schema is not None:
            yield ExportedSpec(form, json.dumps(portable(constraint.json_schema)))


def _closing_tag(request: Request, first: Output) -> str:
    """A server that sets the thinking apart does not show its tags."""
    thinking = request.language.constraint.thinking
    return found[0] if (found := re.search(thinking.closing, first.text)) else thinking.written[1]


def _under_new_root(form: str, text: str, name: str, body: str) -> str:
    """The grammar's own root gets this `name`, by which the new root's `body` refers to it."""
    root = _ROOTS[form]
    return f"{root} {body}\n" + text.replace(root, root.replace("root", name).replace("start", name), 1)


def _up_to(tag: str) -> str:
    """GBNF for any text that ends with its first `tag`, and a line break or two."""
    letters = [f"\\U{ord(letter):08X}" for letter in tag]
    others = (f'"{"".join(letters[:count])}" [^{letter}]' for count, letter in enumerate(letters) if count)
    return f'({" | ".join([f"[^{letters[0]}]", *others])})* "{"".join(letters)}" "\\n"? "\\n"?'
