"""Answers the questions of dialogues with a model that runs here, a batch at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from grammarc import GrammarcError, InputError, Matcher
from grammarc_runtime.decoding import Beam
from grammarc_runtime.example import Example, Output, run_batches
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.searching import guided_beam
from grammarc_runtime.questions import Mask, Question


class BatchAnswerer:
    """Decoders work on examples, so each further chat of an example gets one of its own: its *stand-in*."""

    def __init__(self, context: Context) -> None:
        self._context, self._decoder = context, context.session.decoder
        self._stand_ins: dict[tuple[Example, str, str], Example] = {}

    def answer(self, questions: Mapping[Example, Question]) -> dict[Example, Output | Exception]:
        """The reply to each, or the reason why the model cannot read it."""
        outcomes: dict[Example, Output | Exception] = {}
        owners, masks = dict[Example, Example](), dict[Example, tuple[Mask, Matcher]]()
        for example, (request, mask, *_) in questions.items():
            stand_in = self._stand_in(example, questions[example])
            try:
                self._decoder.prepare(stand_in)
                if mask:
                    vocabulary = self._context.session.runner.vocabulary
                    masks[stand_in] = mask, vocabulary.matcher(mask.language, None, request.masked_whitespace)
                owners[stand_in] = example
            except GrammarcError as error:
                outcomes[example] = error
        spent = {stand_in: stand_in.seconds for stand_in in owners}
        free = run_batches(self._decoder.batches(it for it in owners if it not in masks), self._decoder.generate)
        for stand_in, outcome in (free | self._masked(masks)).items():
            example = owners[stand_in]
            outcomes[example] = outcome
            if stand_in is not example:
                example.seconds += stand_in.seconds - spent[stand_in]
                example.timed_out |= stand_in.timed_out
        return outcomes

    def _stand_in(self, example: Example, question: Question) -> Example:
        """It is the example itself where the chat is the same, so that the model need not read that again."""
        request = question.request
        if request.messages == example.request.messages and not request.thought:
            example.request = replace(example.request, max_length=request.max_length)
            return example
        key = example, request.prompt, request.thought
        stand_in = self._stand_ins.setdefault(key, Example(request, clock=example.clock))
        stand_in.request, stand_in.initial, stand_in.spent = request, example.initial, example.spent
        stand_in.timeout = stand_in.seconds + example.seconds_left
        return stand_in

    def _masked(self, masks: Mapping[Example, tuple[Mask, Matcher]]) -> dict[Example, Output | Exception]:
        """A schema demands only form, so greedy decoding serves it as well as a search does."""
        context, found = self._context, dict[Example, Output | Exception]()
        groups = defaultdict[Beam, dict[Example, Matcher]](dict)
        for example, (mask, matcher) in masks.items():
            beam = Beam(context.beams) if mask.language.constraint.is_json else guided_beam(context)
            groups[beam._replace(is_checked=mask.language is example.request.language)][example] = matcher
        for beam, matchers in groups.items():
            for example, searched in context.session.engine.search(matchers, beam, "mask").items():
                outputs = searched.outputs or searched.refused
                found[example] = outputs[0] if outputs else InputError("the search under the mask found no output")
        ways_out = {
            it: mask.way_out for it, (mask, _) in masks.items() if mask.way_out and isinstance(found[it], Output)
        }
        spelt = {example: self._decoder.spell(example, text, "mask") for example, text in ways_out.items()}
        for example, way_out in self._decoder.with_scores(spelt).items():
            answer = found[example]
            if isinstance(answer, Output) and _starts_likelier(way_out, answer):
                found[example] = way_out
        return found


def _starts_likelier(one: Output, other: Output) -> bool:
    """Whether greedy decoding would choose `one`, at the first token where the two differ."""
    pairs = zip(one.pieces, other.pieces, strict=False)
    return next((a.log_probability > b.log_probability for a, b in pairs if a.data != b.data), False)
