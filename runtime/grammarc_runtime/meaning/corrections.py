"""What a model is told when its answer is not valid, and how its response is read."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from grammarc.chat import Message
from grammarc_runtime.meaning.spellings import words_in
from grammarc_runtime.request import Request

WAY_OUT = "NO_ANSWER"
"""What the model may write in place of an answer."""

_AGAIN = "Write your answer again in the required form, and nothing else."
_OR_ELSE = f"If you have no answer of that form, reply {WAY_OUT}."
_USE = "Use each of these in your answer:"
_PROBLEMS_TOLD = 5
_STEM = 3  # letters, by which an item of a list is known in an ending that has some form of it


def correction(request: Request, reply: str, fault: str) -> list[Message]:
    """The model's last reply, what was wrong with it, and the way out."""
    said = request.after_thinking(reply).strip() or "(no answer)"  # servers refuse an empty turn
    return [
        {"role": "assistant", "content": said},
        {"role": "user", "content": f"{fault}\n{_AGAIN} {_OR_ELSE}"},
    ]


def fault_in(request: Request, reply: str, is_attempt: bool) -> str:
    """What is wrong with `reply`, in words for the model. `is_attempt` says whether it tries to keep to the format."""
    language, constraint = request.language, request.language.constraint
    if not reply.strip():
        return "That answer was empty."
    if constraint.is_quote:
        return "That answer is not a quote. Copy the words that answer, exactly as the text has them."
    if constraint.is_json and not is_attempt:
        return f"That answer is not {'a call of a tool, as JSON' if request.tools else 'the JSON that was asked for'}."
    if language.unchecked.accepts(reply):
        return request.refusal_of(reply) or "That answer is not accepted."
    problems = language.explain(reply)[:_PROBLEMS_TOLD]
    return "\n".join(["That is not in the required form.", *(f"- {problem.message}" for problem in problems)])


def lacking_words(request: Request, reply: str) -> list[str]:
    """The words that the spec requires, where nothing is wrong with `reply` but that it lacks them."""
    language = request.language.unchecked
    is_listed = language.constraint.output_unit == "chars" and not language.may_dead_end
    prefix = language.prefix().extend(reply) if is_listed else None
    if prefix is None or prefix.valid or not prefix.extend(" a few more words"):  # the text is not free
        return []
    items = [problem.expected[0] for problem in language.explain(reply) if len(problem.expected) == 1]
    ending = prefix.completion()
    named = [item for item in items if item[:_STEM].lower() in ending.lower()]
    return named or ([ending.strip()] if any(map(str.isalpha, ending)) else [])


def hint_of(words: Sequence[str]) -> str:
    return f"{_USE} {', '.join(json.dumps(word, ensure_ascii=False) for word in words)}."


def takes_way_out(request: Request, reply: str) -> bool:
    """A reply that is nothing else may spell it loosely."""
    text = request.after_thinking(reply)
    return (WAY_OUT in text or words_in(text) == words_in(WAY_OUT)) and not is_echo(reply)


def is_echo(reply: str) -> bool:
    """Whether the reply says the correction back, as a model does that follows no instructions."""
    return _AGAIN in reply or _OR_ELSE in reply or _USE in reply


def confirmations(claims: Sequence[str]) -> dict[str, bool]:
    """Two questions, each with the answer that confirms the claims. A model that agrees to anything fails one."""
    proposal = "\n".join(["Someone answered:", *claims])
    return {
        f"{proposal}\nIs that right, by what is written above? Reply only yes or no.": True,
        f"{proposal}\nIs that wrong, or only a guess? Reply only yes or no.": False,
    }


def yes_or_no(reply: str) -> bool | None:
    found = re.match(r"\W*(yes|no)\b", reply, re.I)
    return None if found is None else found[1].lower() == "yes"
