"""The methods of `enforce`. Each takes examples whose plain output is invalid, and moves them to its answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from grammarc import InputError
from grammarc_runtime.decoding.beam import Search, beam_search
from grammarc_runtime.decoding.mask import Mask
from grammarc_runtime.decoding.runner import Runner
from grammarc_runtime.decoding.scoring import best_repairs
from grammarc_runtime.decoding.spacing import respaced
from grammarc_runtime.decoding.tags import likeliest_tags
from grammarc_runtime.example import Example, Output
from grammarc_runtime.models.tagger import Tagger
from grammarc_runtime.nudging.loop import nudge
from grammarc_runtime.nudging.rules import NudgeRule, PaperRule

AUTO_BEAMS = 5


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
        runner = self.runner
        rest = []
        for example in self._tagged(examples):
            text = respaced(example.language, example.output.text) if runner.vocabulary.unit == "chars" else None
            output = None if text is None else runner.spelled(example, text, "repair")
            if output and example.accepts(output.text) and not runner.too_long(example, output):
                example.move_to(output)
                self.finish([example])
            else:
                rest.append(example)
        masks = {example: mask for example, mask in self.masks(rest).items() if isinstance(mask, Mask)}
        self.repair([example for example in rest if example not in masks])
        nudge(runner, list(masks), NudgeRule(), self.beams, self.max_steps)
        failed = {example: mask for example, mask in masks.items() if example.g(example.output.text)}
        for example, search in self.searches(failed, max(self.beams, AUTO_BEAMS)).items():
            example.move_to(runner.output(search.finished[0].tokens, "mask"))
        self.finish(list(masks))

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
