"""Tagged sentences, checked before any time is spent on them."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from grammarc import GrammarcError, InputError
from grammarc_runtime.energy.batches import Sentence, words_of

if TYPE_CHECKING:
    from grammarc import Constraint

# The words and their tags, or a record with `input`, `target` and a spec's params.
TaggedSentence = tuple[str | Sentence, str | Sentence] | Mapping[str, Any]


class Sentences:
    def __init__(self, examples: Iterable[TaggedSentence], role: str) -> None:
        self.words: list[list[str]] = []
        self.tags: list[list[str]] = []
        self.records: list[dict[str, Any]] = []  # as a spec reads them
        self.rejected: set[int] = set()  # by `check_against`
        for number, example in enumerate(examples, 1):
            try:
                self._add(example)
            except InputError as error:
                raise InputError(f"{role} sentence {number} {error}") from None
        if not any(self.words):
            raise InputError(f"there are no {role} sentences")

    def _add(self, example: TaggedSentence) -> None:
        try:
            record = example if isinstance(example, Mapping) else dict(zip(("input", "target"), example, strict=True))
            words, tags = words_of(record["input"]), words_of(record["target"])
        except (KeyError, TypeError, ValueError):
            raise InputError("is neither a pair of words and tags nor a record with `input` and `target`") from None
        if len(words) != len(tags):
            raise InputError(f"has {len(words)} words but {len(tags)} tags")
        if odd := [item for item in words + tags if not isinstance(item, str)]:
            raise InputError(f"holds {odd[0]!r}; words and tags must be text")
        if odd := [tag for tag in tags if tag.split() != [tag]]:
            raise InputError(f"holds {odd[0]!r}; a tag must be one word")
        self.words.append(words)
        self.tags.append(tags)
        # A listed word may hold whitespace, such as a no-break space, and must still count as one.
        self.records.append({**record, "input": " ".join(re.sub(r"\s|^$", "␣", word) for word in words)})

    def check_against(self, spec: Constraint) -> None:
        """Refuses a spec that contradicts the data, since training would then unlearn the tags that it rules out."""
        if (spec.input_unit, spec.output_unit) != ("words", "words"):
            raise InputError(
                "a tagger writes a tag for each word, so its spec needs `%input words` and `%output words`"
            )
        allowed = set()
        for index, (record, tags) in enumerate(zip(self.records, self.tags, strict=True)):
            try:
                if not tags or spec.bind_example(record).accepts(tags):
                    allowed.update(tags)
                else:
                    self.rejected.add(index)
            except GrammarcError as error:
                raise InputError(f"training sentence {index + 1}: {error}") from error
        if barred := sorted({tag for tags in self.tags for tag in tags} - allowed):
            advice = f"; check its params ({', '.join(spec.params)})" if spec.params else ""
            raise InputError(f"the spec rejects every training sentence with the tags {' '.join(barred[:8])}{advice}")
        if self.rejected:
            warnings.warn(
                f"the spec rejects the tags of {len(self.rejected)} of the training sentences (the first is sentence "
                f"{min(self.rejected) + 1}); they are trained on without it",
                stacklevel=3,
            )
