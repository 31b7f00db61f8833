"""`auto` under a spec that has data. It mends form, and never supplies or changes a value.

The steps are recovery; asking again, with the fault told and a way out; and asking under a mask. The first answer that
is valid, and keeps to what the model has stated, is the result. If there is none, the example gets its failure.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import cached_property, partial

from grammarc import GrammarcError, Language
from grammarc_runtime.capabilities import StepsTokens, can
from grammarc_runtime.example import Example, Output
from grammarc_runtime.failure import Failure
from grammarc_runtime.flaws import DECLINED, flaw_of, problems_of, shortened
from grammarc_runtime.meaning.calls import follows_a_result, has_unlisted_argument, only_mentions_a_call
from grammarc_runtime.meaning.corrections import WAY_OUT, correction, fault_in, is_echo, takes_way_out
from grammarc_runtime.meaning.schemas import Listed
from grammarc_runtime.meaning.shapes import shape_of
from grammarc_runtime.meaning.spellings import is_written_in, words_in
from grammarc_runtime.meaning.statements import JsonStatements, Objection
from grammarc_runtime.meaning.support import Support, is_in_a_sentence
from grammarc_runtime.meaning.text_statements import TextStatements
from grammarc_runtime.methods.asking import ask, ask_masked, confirms, prefers_way_out
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.dialogues import Asking, Dialogue
from grammarc_runtime.methods.recover import recovered, takes_named_choice
from grammarc_runtime.questions import Mask, Question

_Step = Callable[[], Asking[Output | None]]
_WORDS_OF_AN_ANSWER = 8
"""A model that has no answer, and is told to quote, copies a whole sentence."""
_PROSE = Failure("no_answer", "the model wrote prose where it could have called a tool")


def keep_meaning(context: Context, example: Example) -> Dialogue:
    example.failure = yield from _Attempts(context, example).failure()
    context.finish([example])


def may_be_clamped(example: Example) -> bool:
    """Whether a valid output may have a bound in place of the request's number, because `auto` has shown it that."""
    request = example.request
    return request.without_schema is not None and JsonStatements(request).may_be_clamped(example.output.text)


def _with_brackets(example: Example) -> Output | None:
    """Under the spec of any JSON, which demands only form: a text back end's answer that is too short to have met
    `max_length`, with the closing brackets that are all it lacks."""
    request, text = example.request, example.output.text
    is_any_json = request.language.constraint.is_json and request.language.constraint.json_schema is None
    if (
        not is_any_json
        or example.output.cut_off is not None
        or len(text.encode(errors="replace")) >= request.max_length
    ):
        return None
    prefix = request.language.prefix().extend(text)
    ending = prefix.completion() if prefix else ""
    return Output(text + ending, method="repair", cut_off=True) if ending and not ending.strip("]}") else None


def _is_recoverable(language: Language, text: str) -> bool:
    try:
        return not language.recover(text).truncated
    except GrammarcError:
        return False


def _conflict(example: Example, later: str = "") -> Failure:
    request, text = example.request, example.output.text
    if (
        request.language.constraint.tools
        and not request.many_calls
        and text.startswith("[")
        and text.count('"name"') > 1
    ):
        return Failure(
            "conflict", "the model made several calls where one is due; from_tools(many=True) takes them all"
        )
    problems = problems_of(request, text)
    return Failure("conflict", f"what the model states cannot be made valid unchanged: {problems}{later}")


class _Attempts:
    """One example's way through the steps. The example stays at the model's nearest attempt until an answer stands."""

    def __init__(self, context: Context, example: Example) -> None:
        self._context, self._example = context, example
        self._constraint = example.request.language.constraint
        self._stated = (JsonStatements if self._constraint.is_json else TextStatements)(example.request)
        self._chat, self._told = example.request, ""
        self._replies: list[str] = []  # as the model wrote them
        self._are_values_forced = False  # in the latest reply
        self._objection: Objection | None = None
        self._is_quote = self._constraint.is_quote  # whether the answer is a quote, and nothing else

    def failure(self) -> Asking[Failure | None]:
        """None once the example has moved to an answer that stands."""
        example = self._example
        if self._may_be_prose_with_json() and self._takes_prose_at_its_word():
            return _PROSE
        first = _with_brackets(example) or self._recovered(example.output)
        example.move_to(first)
        flaw = flaw_of(example.request, first)
        if flaw is None:
            return (yield from self._unless_clamped())
        if flaw.is_final:
            return flaw.failure
        if (yield from takes_named_choice(self._context, example)):
            return None
        self._note(example.initial)
        if self._is_prose_for_a_call() and self._takes_prose_at_its_word():
            return _PROSE
        if not self._stated and self._first_reply and (key := Listed(example.request).sole_quote):
            self._is_quote = True
            if (yield from self._fills_sole_quote(key)):
                return None
        for step in self._steps():
            reply = yield from step()
            if reply is None or is_echo(reply.text):
                continue
            if reply.declined or takes_way_out(example.request, reply.text):
                return self._last_word() if self._stated else DECLINED
            answer = self._recovered(reply)
            flaw = flaw_of(example.request, answer)
            if flaw is None and (yield from self._stands(reply, answer.text)):
                example.move_to(answer)
                return None
            if flaw and flaw.failure.status == "cut_off" and not self._stated:
                example.move_to(answer)
                return flaw.failure
            if flaw and not self._are_values_forced:
                self._note(reply, answer)
        return self._last_word()

    def _recovered(self, reply: Output) -> Output:
        """The answer in `reply`; or else `reply`, also where recovery would leave out what gives a value its sense."""
        example, stated = self._example, self._stated
        answer = recovered(self._context, example, reply, points=True)
        if answer.text != reply.text and Support.of(example.request, reply.text).is_the_example(answer.text):
            example.recovery = None
            return reply
        if answer.text == reply.text or not isinstance(stated, JsonStatements):
            return answer
        is_in_sentence = is_in_a_sentence(answer.text, example.request.after_thinking(reply.text))
        may_ask_again = self._context.backend.is_chat and not self._replies
        is_doubtful = is_in_sentence and (may_ask_again or stated.is_repeated(answer.text, reply.text))
        if (
            is_doubtful
            or has_unlisted_argument(example.request, reply.text)
            or stated.loses_unit(answer.text, reply.text)
        ):
            example.recovery = None
            return reply
        return answer

    def _unless_clamped(self) -> Asking[Failure | None]:
        """A model that is shown a maximum may write it for a larger number. So it is asked what it writes unbounded."""
        example = self._example
        if example.request.without_schema is None or not may_be_clamped(example):
            return None
        request = example.request.without_schema.with_schema(with_bounds=False)
        reply = yield from ask(example, Question(request))
        stated = JsonStatements(request)
        stated.add(reply.text if reply else "")
        if reply is None or request.language.accepts(reply.text) or not stated.changed_facts(example.output.text):
            return None
        example.move_to(reply._replace(method="retry"))
        return _conflict(example)

    def _fills_sole_quote(self, key: str) -> Asking[bool]:
        """Under a schema whose one field is a quote, prose that points to none has declined. Where it points to one, a
        model that is held to the schema's shape mostly gives a closer quote still."""
        example, request = self._example, self._example.request
        sentence = self._first_reply.rpartition(" ")[0] if example.initial.cut_off else self._first_reply
        wrapped = example.initial._replace(text=json.dumps({key: sentence}, ensure_ascii=False), cut_off=False)
        answer = recovered(self._context, example, wrapped._replace(method="recover"), points=True)
        if flaw_of(request, answer):
            return False
        is_bare = answer.text == wrapped.text and len(words_in(sentence)) <= _WORDS_OF_AN_ANSWER
        shape = None if is_bare else shape_of(request.language)
        if reply := shape and (yield from self._masked(Mask(shape))):
            closer = recovered(self._context, example, reply, points=True)
            answer = answer if flaw_of(request, closer) else closer
        example.move_to(answer)
        return True

    def _steps(self) -> Iterator[_Step]:
        """Each is chosen once the one before has failed. A mask would have a quote start with whatever words are
        likeliest, and so lose the answer."""
        backend, language = self._context.backend, self._example.request.language
        has_names = not self._constraint.is_json and language.may_dead_end and can(backend, StepsTokens)
        if has_names and self._stated and not language.unchecked.accepts(self._example.output.text):
            # It has answered. Told of a wrong name, a small model tends to apologise; and a mask knows the names.
            self._told = fault_in(self._example.request, self._example.output.text, is_attempt=True)
            yield partial(self._masked, Mask(language))
            yield from [self._retry] * backend.is_chat
            return
        if backend.is_chat:
            yield self._retry
        if self._is_quote or language.unchecked.accepts(self._example.output.text):  # a check has refused its data
            return
        if self._is_prose_for_a_call() and backend.knows_tools is None:
            return
        if has_unlisted_argument(self._example.request, self._replies[-1]):  # a mask would only drop it
            return
        if not self._constraint.is_json:
            yield partial(self._masked, Mask(language, WAY_OUT if self._told else None))
            return
        shape = shape_of(language)
        if shape and not self._stated:
            yield partial(self._afresh, shape)
        elif shape and not any(_is_recoverable(shape, reply) for reply in self._replies):
            yield partial(self._masked, Mask(shape, WAY_OUT if self._told else None))
        if self._stated and shape is not language:
            self._are_values_forced = True
            yield partial(self._masked, Mask(language))

    def _retry(self) -> Asking[Output | None]:
        example = self._example
        request, text = example.request, example.output.text
        self._told = request.refusal_of(text) or fault_in(request, text, is_attempt=bool(self._stated))
        chat = request.followed_by(correction(request, example.initial.text, self._told))
        reply = yield from ask(example, Question(chat))
        self._chat, self._told = (chat, self._told) if reply else (request, "")
        return reply and reply._replace(method="retry")

    def _afresh(self, shape: Language) -> Asking[Output | None]:
        """Replies that state nothing would only distract the model, so it sees them just to choose the way out."""
        if self._told and (yield from prefers_way_out(self._context, self._example, self._chat, shape)):
            return Output(WAY_OUT)
        self._chat = self._example.request
        return (yield from self._masked(Mask(shape)))

    def _masked(self, mask: Mask) -> Asking[Output | None]:
        reply = yield from ask_masked(self._context, self._example, self._chat, mask)
        return reply and reply._replace(
            text=reply.text.strip() if self._constraint.is_json else reply.text, method="mask"
        )

    def _note(self, reply: Output, answer: Output | None = None) -> None:
        """The first reply that tries to keep to the format is the nearest attempt."""
        had_stated = bool(self._stated)
        self._stated.add(reply.text)
        self._replies.append(reply.text)
        if answer and self._stated and not had_stated and not self._is_quote:
            self._example.move_to(answer)

    def _stands(self, reply: Output, answer: str) -> Asking[bool]:
        """Whether a valid answer, which was recovered from `reply`, keeps to what was stated."""
        changes = self._changes(reply.text, answer)
        objections = changes + self._guesses(reply, answer)
        claims = list(dict.fromkeys(it.claim for it in objections if it.claim))
        may_confirm = all(it.claim for it in objections) and self._context.backend.is_chat
        if not objections or (
            may_confirm
            and not self._are_values_forced
            and (yield from confirms(self._context, self._example, claims, reply.text, is_masked=not changes))
        ):
            return True
        self._objection = self._objection or objections[0]
        return False

    def _changes(self, reply: str, answer: str) -> list[Objection]:
        if self._is_quote:  # the first reply pointed to no quote, so any is a change
            request = self._example.request
            answer = str(json.loads(answer).get(Listed(request).sole_quote)) if self._constraint.is_json else answer
            is_brief = len(words_in(answer)) <= _WORDS_OF_AN_ANSWER and answer.strip() != request.input.strip()
            is_new = not is_written_in(answer, request.question.replace(request.input, ""))
            return [Objection(f"gives {shortened(answer)}", answer if is_brief and is_new else None)]
        return list(self._stated.objections(reply if self._constraint.is_json else answer, self._told))

    def _guesses(self, reply: Output, answer: str) -> list[Objection]:
        """Where the model has stated nothing but under a mask."""
        stated = self._stated
        is_first_attempt = reply.method == "mask" and not stated
        return stated.guesses(answer) if is_first_attempt and isinstance(stated, JsonStatements) else []

    def _takes_prose_at_its_word(self) -> bool:
        """A model that was not trained to call tools may write prose only because it is weak."""
        return follows_a_result(self._example.request) or bool(self._context.backend.knows_tools)

    def _may_be_prose_with_json(self) -> bool:
        text = self._first_reply
        is_named_first = text.lstrip("[`").startswith(self._call_openings)
        return bool(self._constraint.tools) and not is_named_first and only_mentions_a_call(self._example.request, text)

    @cached_property
    def _call_openings(self) -> tuple[str, ...]:
        """How each call starts, if it is written as in Python."""
        return tuple(tool["function"]["name"] + "(" for tool in self._constraint.tools)

    def _is_prose_for_a_call(self) -> bool:
        """A call that is malformed still has a brace or a tag, or starts with a tool's name."""
        text = self._first_reply
        is_call = self._stated or '"name"' in text or text.lstrip("[`").startswith(("{", "<", *self._call_openings))
        return bool(self._constraint.tools and text and not is_call)

    @cached_property
    def _first_reply(self) -> str:
        return self._example.request.after_thinking(self._example.initial.text).strip()

    def _last_word(self) -> Failure:
        """Why the nearest attempt is no answer."""
        example = self._example
        flaw = flaw_of(example.request, example.output)
        assert flaw is not None
        later = f"; a later answer {self._objection.what}" if self._objection else ""
        if example.request.language.unchecked.accepts(example.output.text) or flaw.failure.status != "invalid":
            return flaw.failure
        if not self._first_reply and not self._stated:
            return Failure("invalid", f"the model's answer is empty{later}")
        if isinstance(self._stated, JsonStatements) and self._stated.is_all_null():
            return Failure("no_answer", "the model gave null for every value")
        if self._stated and not self._is_quote:
            return _conflict(example, later)
        due = "quote from the passage" if self._is_quote else "answer of the form that is due"
        return Failure("no_answer", f"the model's reply holds no {due}{later}")
