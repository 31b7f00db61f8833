"""What keeps an output from being an answer that can be trusted, whichever method gave it."""

from __future__ import annotations

from typing import NamedTuple

from grammarc_runtime.example import Output
from grammarc_runtime.failure import Failure
from grammarc_runtime.meaning.length import is_unfinished
from grammarc_runtime.request import Request

DECLINED = Failure("no_answer", "the model said that there is no answer")

_PROBLEMS_SHOWN = 3
_SHOWN = 60  # characters of an output that a reason quotes


class Flaw(NamedTuple):
    failure: Failure
    is_final: bool = False
    """Whether asking again could only hide it."""


def flaw_of(request: Request, output: Output) -> Flaw | None:
    """None if the output is valid, and is all that the model meant to write."""
    if output.declined:
        return Flaw(Failure("no_answer", output.declined), is_final=True)
    is_valid = request.accepts(output.text)
    if _is_cut_off(request, output, is_valid or bool(request.refusal_of(output.text))):
        where = "while the model was thinking" if request.is_only_thinking(output.text) else "before its end"
        limit = f" (max_length is {request.max_length:,})" if output.cut_off else ""
        return Flaw(Failure("cut_off", f"the answer was cut off {where}{limit}"), is_final=output.cut_off is not False)
    if output.has_unknown:
        reason = "the model wrote its unknown token, so the output lacks a character that its tokenizer does not have"
        return Flaw(Failure("invalid", reason), is_final=True)
    refusal = request.refusal_of(output.text) or (None if is_valid else "the output is not valid")
    return None if refusal is None else Flaw(Failure("invalid", refusal))


def problems_of(request: Request, text: str) -> str:
    """Why an output is invalid, as one sentence. Where its values are at fault, its syntax goes unmentioned."""
    problems = request.language.explain(text)
    problems = ([problem for problem in problems if problem.path] or problems)[:_PROBLEMS_SHOWN]
    return "; ".join(problem.message for problem in problems) or f"your own g gives it {request.g(text):g}"


def shortened(text: str) -> str:
    return repr(text if len(text) <= _SHOWN else text[: _SHOWN - 1] + "…")


def _is_cut_off(request: Request, output: Output, is_valid: bool) -> bool:
    """Only where a spec has data does a cut lose any. Under the others, what there is can still be made valid."""
    if not request.language.constraint.has_data:
        return bool(output.cut_off or not is_valid) and (
            request.is_only_thinking(output.text)
            or bool(output.cut_off and not output.text.strip() and not output.tokens)
        )
    if output.is_closed or (output.cut_off and is_valid and request.many_calls):  # another call may have been due
        return True
    may_be_cut = output.cut_off or (output.cut_off is None and not is_valid and bool(output.text.strip()))
    return bool(may_be_cut or request.is_only_thinking(output.text)) and is_unfinished(request, output.text)
