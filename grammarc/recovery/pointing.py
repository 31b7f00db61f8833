"""The stretch of a passage that a sentence points to.

A chat model answers in a sentence, such as "The chains were made of silver.", where a quote is due. The sentence points
to the run of words that it shares with the passage and that tells most. A word counts for more the longer it is and the
rarer it is in the passage, and against the run if the question has it.

A sentence that declines points to nothing. It is known by its make-up, and not by its phrases: it opens with words of
its own, where an answer takes up the question or the passage, or it adds little that the passage has, or of
the passage it has only the subject.

The constants were chosen on SQuAD 2.0's development questions. Time: the pairs of equal words in the two texts.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from grammarc.automata.passages import BOUNDARIES

_FULL_LENGTH = 6
"""A word of fewer bytes has less substance, as in most languages the short words are those that say least."""
_STEM = 4
"""Words that agree in this many first letters are taken for forms of one word."""
_NAME_FACTOR = 2.0
"""A name or a number is likelier to be the answer than another word."""
_ASKED_WEIGHT = -0.4
"""Of a word of the question, which may so still stand between two heavier ones."""
_WORD_COST = 0.1
"""Taken from each word's weight, so that a run does not end in words such as "of the"."""
_LEAST_WEIGHT = 0.3
"""Of a run: that of a word of two or three letters which the passage has only once."""
_FADING = 0.75
"""The answer mostly comes first, so a word's weight falls by this factor with each new word before it."""
_LEAST_FOUND = 0.3
"""More than this share of what the first sentence adds to the question must be in the passage."""
_LONGEST_OPENING = 3.4
"""The most substance in an answer's opening words of its own: four or five words."""
_SUBJECT_WORDS = 3
"""A passage names its subject within so many words."""
_LEAST_OWN = 1.0
"""A sentence with this much substance of its own, two short words, says more than who its subject is."""
_WIDEST_GAP = 3  # words of the passage that the text may skip inside an answer
_MOST_TRIED = 8  # runs, of which a spec with further requirements may refuse the best
_SENTENCE_END = re.compile(r"(?<=[^\WA-Z]{2})[.!?][\"”']?\s|[。！？]|\n\s*\n")
_QUESTION = re.compile(r"[^.!?。！？\n]+[?？]")


class _Word(NamedTuple):
    text: str  # without case and accents
    start: int
    end: int
    is_capital: bool

    @property
    def is_number(self) -> bool:
        return any(map(str.isdecimal, self.text))

    @property
    def stem(self) -> str:
        return self.text if self.is_number else self.text[:_STEM]

    @property
    def substance(self) -> float:
        """From 0 to 1."""
        return 1.0 if self.is_number else min(len(self.text.encode(errors="replace")), _FULL_LENGTH) / _FULL_LENGTH


class _Run(NamedTuple):
    """`length` words, from the text's word `first` and from the passage's word `place`."""

    weight: float
    first: int
    place: int
    length: int


def pointed_to(text: str, passage: str, question: str) -> Iterator[str]:
    """The stretches that `text` points to, best first; none if it gives no answer from the passage.

    `question` is all that its writer was asked, and may hold the passage.
    """
    pointer = _Pointer(text, passage, question)
    if passage.strip() in text and question.strip() in text and len(_words(text)) > len(pointer.source):  # an echo
        return
    runs = list(pointer.whole()) or pointer.parts()
    for run in runs[:_MOST_TRIED]:
        start, end = pointer.source[run.place].start, pointer.source[run.place + run.length - 1].end
        is_open = passage.count("(", start, end) > passage.count(")", start, end)
        yield passage[start : end + (is_open and passage.startswith(")", end))]


def declines(text: str, passage: str, question: str) -> bool:
    """Whether `text` speaks of the task in the words of its instructions, and so gives no answer."""
    return _Pointer(text, passage, question).is_about_the_task()


class _Pointer:
    def __init__(self, text: str, passage: str, prompt: str) -> None:
        self._text, self._words, self.source = text, _words(text), _words(passage)
        self._places, self._stems = defaultdict(list), {word.stem for word in self.source}
        for place, word in enumerate(self.source):
            self._places[word.text].append(place)
        prompt = prompt.replace(passage, "\n")
        if not re.search(r"\w", prompt):  # the question is a part of the passage
            prompt = " ".join(_QUESTION.findall(passage)[-1:])
        self._question = _words(" ".join(_QUESTION.findall(prompt)) or prompt)
        self._instruction = _words(_QUESTION.sub("\n", prompt)) if _QUESTION.search(prompt) else []
        self._asked = {word.text for word in self._question}
        self._is_new = _are_new(self._words, _words(prompt))

    def whole(self) -> Iterator[_Run]:
        """Where all the words stand together, so that only case, accents and punctuation differ."""
        texts = [word.text for word in self._words]
        for place in self._places[texts[0]] if any(self._is_new) or len(texts) == 1 else ():
            if [word.text for word in self.source[place : place + len(texts)]] == texts:
                yield _Run(math.inf, 0, place, len(texts))

    def parts(self) -> list[_Run]:
        """The runs that are a part of the text, best first."""
        runs = sorted((run for run in self._runs() if not self._cuts_a_name(run)), key=lambda run: -run.weight)
        if not runs or not self._is_from_passage() or self.is_about_the_task():
            return []
        if self._is_subject(runs[0]):
            later = [run for run in runs if run.first >= runs[0].first + runs[0].length and self._has_name(run)]
            later = [run for run in later if run.place != runs[0].place]  # the subject may be named again
            runs = later or (runs if self._own_substance() < _LEAST_OWN else [])
        if not runs or self._opening(runs[0]) > _LONGEST_OPENING or self._is_altered(runs[0]):
            return []
        if self._is_beside_the_answer(runs[0]):
            return []
        return [self._extended(runs[0], runs), *runs]

    def is_about_the_task(self) -> bool:
        """Whether its first sentence takes up three words in a row of the instructions, as "the passage does not" may.
        What only leads up to a comma or a colon does not count."""
        end = _SENTENCE_END.search(self._text)
        clause = re.split("[,:，：]", self._text[: end.start() if end else None], maxsplit=1)[-1]
        return bool(_triples(_words(clause)) & _triples(self._instruction) - _triples(self._question))

    def _is_subject(self, run: _Run) -> bool:
        """Whether the passage opens with it, and the text goes on to say something else about it than was asked. A
        question may leave that subject unnamed, or call it "she"."""
        last = self._words[run.first + run.length - 1]
        following = self._words[run.first + run.length :][:2]
        if (
            run.place >= _SUBJECT_WORDS
            or not following
            or _SENTENCE_END.search(self._text[: following[0].start], last.end)
        ):
            return False
        stems = [word.stem for word in following[: 1 if following[0].substance > 2 / 3 else 2]]
        asked = [word.stem for word in self._question]
        return stems not in (asked[1 : 1 + len(stems)], asked[2 : 2 + len(stems)])  # as after "who" or "which city"

    def _is_beside_the_answer(self, run: _Run) -> bool:
        """Whether the text answers with something that the passage lacks: a number after the run, or a name where the
        run has only short words."""
        own = [word for word in self._added if word.stem not in self._stems and word is not self._words[0]]
        is_slight = not self._has_name(run) and all(it.substance < 1 for it in self.source[run.place :][: run.length])
        has_later_number = any(word.is_number and word.start > self._words[run.first].start for word in own)
        return has_later_number or (is_slight and any(word.is_capital or word.is_number for word in own))

    def _has_name(self, run: _Run) -> bool:
        words = self.source[run.place : run.place + run.length]
        return any(word.is_number or word.is_capital for word in words)

    def _own_substance(self) -> float:
        """Of the first sentence's words that neither the question nor the passage has."""
        return sum(word.substance for word in self._added if word.stem not in self._stems)

    def _is_altered(self, run: _Run) -> bool:
        """Whether the text puts a short word of its own between two of the question's, as a negation would be."""
        for index, word in enumerate(self._words[1 : run.first], 1):
            is_inserted = self._is_new[index] and not (self._is_new[index - 1] or self._is_new[index + 1])
            is_suffix = self._text[word.start - 1] in "'’" and self._words[index - 1].text not in self._asked
            if is_inserted and (is_suffix or (word.stem not in self._stems and 1 / 2 <= word.substance < 1)):
                return True
        return False

    def _extended(self, run: _Run, runs: list[_Run]) -> _Run:
        """Over the runs that follow it closely in both texts, as the last item of a list may."""
        first_end, place_end = run.first + run.length, run.place + run.length
        for other in sorted(runs, key=lambda it: (it.first, -it.length)):
            if 0 <= other.first - first_end <= 1 and 0 <= other.place - place_end <= _WIDEST_GAP:
                first_end, place_end = other.first + other.length, other.place + other.length
        return run._replace(length=place_end - run.place)

    def _runs(self) -> Iterator[_Run]:
        """Kadane's algorithm for the heaviest stretch, on each diagonal of the table of equal words."""
        before: dict[int, _Run] = {}  # by its last place, the heaviest run that ends with the word before
        fading = [1.0]
        for index, word in enumerate(self._words):
            weight, now = self._weight(index), {}
            for place in self._places[word.text]:
                run = before.get(place - 1)
                run = run if run and run.weight > 0 else _Run(0.0, index, place, 0)
                now[place] = run = run._replace(
                    weight=run.weight + weight * fading[index] / fading[run.first], length=run.length + 1
                )
                if weight > 0 and run.weight >= _LEAST_WEIGHT:
                    yield run._replace(weight=run.weight * fading[run.first])
            before = now
            fading.append(max(fading[-1] * _FADING ** (word.substance * self._is_new[index]), 1e-9))

    def _weight(self, index: int) -> float:
        word, places = self._words[index], self._places[self._words[index].text]
        if not (places and self._is_new[index]):
            return _ASKED_WEIGHT * word.substance
        is_name = word.is_number or all(self.source[place].is_capital for place in places)
        return word.substance * (_NAME_FACTOR if is_name else 1) / math.sqrt(len(places)) - _WORD_COST

    def _cuts_a_name(self, run: _Run) -> bool:
        """Whether the text joins the run to a name or a number that the passage does not have there, as "Ada Byron"
        does where it has "Ada King". The rest would say something else than the writer meant."""
        last = run.first + run.length - 1
        for inner, outer, beside in (
            (run.first, run.first - 1, run.place - 1),
            (last, last + 1, run.place + run.length),
        ):
            if not (0 <= outer < len(self._words) and self._is_new[outer]):
                continue
            edge, word = self._words[inner], self._words[outer]
            gap = self._text[min(edge.end, word.end) : max(edge.start, word.start)]
            is_there = 0 <= beside < len(self.source) and self.source[beside].text == word.text
            is_name = edge.is_capital and word.is_capital and (outer > 0 or not self._places[word.text])
            is_amount = word.is_number and (outer < inner or edge.is_capital) and not edge.is_number
            if gap in (" ", "-") and not is_there and (is_name or is_amount or len(self._words) == 2):
                return True
        return False

    @cached_property
    def _added(self) -> list[_Word]:
        """What the first sentence that adds anything adds to the question."""
        new = [word for word, is_new in zip(self._words, self._is_new, strict=True) if is_new]
        end = _SENTENCE_END.search(self._text, new[0].start)
        return [word for word in new if end is None or word.start < end.end()]

    def _is_from_passage(self) -> bool:
        """Whether enough of what the first sentence adds is in the passage."""
        return self._own_substance() < (1 - _LEAST_FOUND) * sum(word.substance for word in self._added)

    def _opening(self, run: _Run) -> float:
        """The substance of the words before the text takes up the question or the passage. A first clause, as in
        "According to the text, …", does not count, nor does what leads up to a colon."""
        texts = self._question, self.source
        pairs = {(a.stem, b.stem) for words in texts for a, b in pairwise(words) if 1 in (a.substance, b.substance)}
        substance, has_had_comma = 0.0, False
        for word, following in pairwise(self._words[: run.first + 1]):
            if (word.stem, following.stem) in pairs:
                break
            gap = self._text[word.end : following.start]
            is_first_comma = ("," in gap or "，" in gap) and not has_had_comma and substance <= 2 * _LONGEST_OPENING
            substance = 0.0 if is_first_comma or ":" in gap or "：" in gap else substance + word.substance
            has_had_comma |= is_first_comma
        return substance


def _triples(words: Sequence[_Word]) -> set[tuple[str, ...]]:
    return {tuple(word.text for word in words[first : first + 3]) for first in range(len(words) - 2)}


def _are_new(words: Sequence[_Word], asked: Sequence[_Word]) -> list[bool]:
    """Whether each word adds to those that were asked. A name that comes more often than there is new again."""
    left = Counter(word.stem for word in asked)
    are_new = []
    for word in words:
        are_new.append(word.stem not in left or (word.is_capital and left[word.stem] <= 0))
        if word.stem in left:
            left[word.stem] -= 1
    return are_new


def _words(text: str) -> list[_Word]:
    """Cut where a span may be, so in a script without spaces each character is a word."""
    may_start, may_end = BOUNDARIES["span"](text)
    places = zip(may_start.nonzero()[0].tolist(), (may_end.nonzero()[0] + 1).tolist(), strict=True)
    return [
        _Word(_folded(text[start:end]), start, end, text[start].isupper())
        for start, end in places
        if re.search(r"\w", text[start:end])
    ]


def _folded(word: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", word.casefold()) if not unicodedata.combining(char))
