"""The methods of `enforce`. Each takes examples whose plain output is invalid, and moves them to its answer."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from grammarc import InputError
from grammarc_runtime.backends.tagger import Tagger
from grammarc_runtime.decoders.beam import Search, beam_search
from grammarc_runtime.decoders.mask import Mask
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoders.scoring import best_repairs, log_probabilities
from grammarc_runtime.decoders.spacing import respaced
from grammarc_runtime.decoders.tags import likeliest_tags
from grammarc_runtime.example import Example, Output
from grammarc_runtime.nudging.loop import nudge
from grammarc_runtime.nudging.rules import NudgeRule, PaperRule

AUTO_BEAMS = 5
AUTO_STEPS = 15
AUTO_MARGIN = 1.0
"""The nats by which another output must be likelier than the nudged one, for `auto` to prefer it."""


@dataclass(frozen=True)
class Methods:
    runner: Runner
    beams: int
    max_steps: int
    finish: Callable[[Sequence[Example]], None]
    """Called with examples as soon as their answers are final."""

    def none(self, examples: Sequence[Example]) -> None:
        self.finish(examples)

    def paper(self, examples: Sequence[Example]) -> None:
        nudge(self.runner, examples, PaperRule(), self.beams, self.max_steps, self.finish)

    def nudge(self, examples: Sequence[Example]) -> None:
        nudge(self.runner, examples, NudgeRule(), self.beams, self.max_steps, self.finish)

    def repair(self, examples: Sequence[Example]) -> None:
        for example, output in zip(examples, best_repairs(self.runner, examples), strict=True):
            example.move_to(output)
        self.finish(examples)

    def mask(self, examples: Sequence[Example]) -> None:
        examples = self._tagged(examples)
        masks = self.masks(examples)
        found = self.searches({e: mask for e, mask in masks.items() if isinstance(mask, Mask)}, self.beams)
        for example, mask in masks.items():
            if isinstance(mask, Mask):
                example.move_to(self.runner.output(found[example].finished[0].tokens, "mask"))
            else:
                example.error = mask
        self.finish(examples)

    def auto(self, examples: Sequence[Example]) -> None:
        """The nudged output, unless masked search or repair finds one that the model likes clearly better."""
        examples = self._tagged(examples)
        examples = self._settled(examples, [self._respaced(example) for example in examples])
        masks = {example: mask for example, mask in self.masks(examples).items() if isinstance(mask, Mask)}
        self.repair([example for example in examples if example not in masks])

        searches = self.searches(masks, max(self.beams, AUTO_BEAMS), AUTO_MARGIN)
        rivals = self._likeliest(searches)
        # Where the search has ruled out any other output within the margin, nudging cannot change the answer.
        unrivalled = [
            None if search.may_have_rivals(AUTO_MARGIN - rivals[example][0]) else rivals[example][1]
            for example, search in searches.items()
        ]
        contested = self._settled(list(searches), unrivalled)

        def choose(ended: Sequence[Example]) -> None:
            converted = {example: [example.output] for example in ended if not example.g(example.output.text)}
            scores = log_probabilities(self.runner, converted)
            for example in ended:
                score, rival = rivals[example]
                if example not in scores or (scores[example][0] < score - AUTO_MARGIN and example.accepts(rival.text)):
                    example.move_to(rival)
            self.finish(ended)

        steps = min(self.max_steps, AUTO_STEPS)
        nudge(self.runner, contested, NudgeRule(), self.beams, steps, choose)

    def _likeliest(self, searches: dict[Example, Search]) -> dict[Example, tuple[float, Output]]:
        """Each example's best output from its search or from repair, with its log Ψ."""
        runner = self.runner

        def repair_may_win(example: Example) -> bool:
            """A search can miss the likeliest output, and never writes a character that the tokenizer lacks."""
            if not searches[example].exhaustive:
                return True
            written = runner.vocabulary.written(example.language.repair(example.output.text).output)
            return runner.vocabulary.fewest_tokens(written) == math.inf

        best = {e: (-it.finished[0].cost, runner.output(it.finished[0].tokens, "mask")) for e, it in searches.items()}
        repaired = list(filter(repair_may_win, searches))
        for example, output in zip(repaired, best_repairs(runner, repaired), strict=True):
            score = example.repairs[example.output.text][0]
            if score > best[example][0] and not runner.too_long(example, output):
                best[example] = score, output
        return best

    def _respaced(self, example: Example) -> Output | None:
        """A model that spaces its output otherwise finds the right answer unlikely, so a search would lose it."""
        text = respaced(example.language, example.output.text) if self.runner.vocabulary.unit == "chars" else None
        return None if text is None else self.runner.spelled(example, example.language.repair(text).output, "repair")

    def _tagged(self, examples: Sequence[Example]) -> list[Example]:
        """Finish a tagger's examples with their likeliest valid tags; return the examples that remain."""
        model = self.runner.model
        if not isinstance(model, Tagger):
            return list(examples)
        outputs = self.runner.each(examples, lambda batch: likeliest_tags(self.runner, batch, model.tags))
        return self._settled(examples, outputs)

    def _settled(self, examples: Sequence[Example], outputs: Sequence[Output | None]) -> list[Example]:
        """Finish each example whose output will do; return the others."""
        rest = []
        for example, output in zip(examples, outputs, strict=True):
            if output and example.accepts(output.text) and not self.runner.too_long(example, output):
                example.move_to(output)
                self.finish([example])
            else:
                rest.append(example)
        return rest

    def masks(self, examples: Sequence[Example]) -> dict[Example, Mask | InputError]:
        """Each example's mask, or the reason why it has none."""
        masks: dict[Example, Mask | InputError] = {}
        for example in examples:
            try:
                masks[example] = Mask(example.language, self.runner.vocabulary, example.room)
            except InputError as error:
                masks[example] = error
        return masks

    def searches(self, masks: dict[Example, Mask], width: int, within: float = 0.0) -> dict[Example, Search]:
        def search(batch: list[Example]) -> list[Search]:
            return beam_search(self.runner, batch, width, [masks[example] for example in batch], within)

        return dict(zip(masks, self.runner.each(list(masks), search), strict=True))
