"""Guesses at one output's next tokens, each with its chance of being right.

A guess is what followed the last few tokens in the example's earlier outputs, in the job's other outputs, or in the
prompt, which holds the passage of any quote. Or it is the token that the spec all but forces. The spec also rules
guesses out, even where the model is not masked, for as long as the model keeps to it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from grammarc import GrammarcError, Matcher
from grammarc_runtime.decoders.choosing import allowed_tokens
from grammarc_runtime.decoders.phrases import ORDERS, START, Phrases
from grammarc_runtime.decoders.row import Row, Tokens
from grammarc_runtime.decoders.runner import Runner

_CANDIDATES = 6  # of the tokens that have followed one run
_FEW_ALLOWED = 400  # tokens; where a mask allows more, the model is writing freely
_SURE = 0.7  # with a guess this likely, the spec is not asked for one


class Guess(NamedTuple):
    chance: float
    token: int
    kind: Hashable


class Drafter:
    def __init__(self, runner: Runner, row: Row, earlier: Sequence[Tokens]) -> None:
        self._runner, self._row, self._experience, self._earlier = runner, row, runner.experience, earlier
        self._pieces, self._stops = runner.vocabulary.pieces, runner.vocabulary.stops
        self._tokens: list[int] = [START]
        self._guide: Matcher | None = None
        self._guessed: list[Guess] = []

    def guesses(self) -> Iterator[tuple[int, float]]:
        """Each token of the draft, with its chance if those before it are right."""
        self._catch_up()
        tokens, guide = self._tokens[-ORDERS[0] :], self._row.mask or self._guide
        guide = guide and guide.fork()
        while len(self._guessed) < self._row.room_for_a_draft and (guess := self._best(tokens, guide)):
            self._guessed.append(guess)
            if guess.token in self._stops:  # the pass that reads the tokens before it shows whether it comes
                return
            tokens.append(guess.token)
            if guide:
                guide.advance(guess.token)
            yield guess.token, guess.chance

    def finish(self) -> None:
        tokens = [START, *self._row.tokens]
        self._experience.outputs.add(tokens, tokens)

    def _catch_up(self) -> None:
        """Learn from the tokens that have come since the last guesses, whether or not those were tried."""
        known, new = len(self._tokens), self._row.tokens[len(self._tokens) - 1 :]
        for guess, token in zip(self._guessed, new, strict=False):
            self._experience.note(guess.kind, guess.token == token)
            if guess.token != token:
                break
        self._tokens += new
        self._guessed = []
        recent = self._tokens[-len(new) - ORDERS[0] :]
        self._own.add(recent, recent, len(recent) - len(new))
        if self._row.mask is None and self._fresh_guide:
            self._guide = self._fresh_guide.fork() if known == 1 else self._guide
            for token in new:  # an answer may begin after some prose
                if not (self._guide and self._guide.advance(token)):
                    self._guide = fresh if (fresh := self._fresh_guide.fork()).advance(token) else None

    def _best(self, tokens: list[int], guide: Matcher | None) -> Guess | None:
        is_allowed: dict[int, bool] = {}

        def allowed(token: int) -> bool:
            if token not in is_allowed:
                is_allowed[token] = guide is None or guide.fork().advance(token)
            return is_allowed[token]

        keys, guesses = list(map(self._key, tokens[-ORDERS[0] :])), []
        sources = ("job", self._experience.outputs, tokens), ("own", self._own, tokens), ("prompt", self._prompt, keys)
        for name, phrases, runs in (*sources, ("earlier", self._before, tokens)):
            for order, counts in phrases.after(runs):
                likeliest = sorted(counts, key=counts.__getitem__, reverse=True)[: _CANDIDATES**2]
                if tried := list(islice(filter(allowed, likeliest), _CANDIDATES)):
                    share = counts[tried[0]] / sum(map(counts.__getitem__, tried))
                    kind = name, order, round(4 * share), min(counts[tried[0]], 3), guide is None
                    guesses.append(Guess(self._experience.chance(kind, share * order / (order + 1.5)), tried[0], kind))
                    break
        if guide and max((guess.chance for guess in guesses), default=0) < _SURE:
            guesses += self._toward_the_end(guide)
        return max(guesses, key=lambda guess: guess.chance, default=None)

    def _toward_the_end(self, guide: Matcher) -> list[Guess]:
        """The token that leaves the least to write. It is forced if every other that gets nearer is a part of it."""
        tokens = allowed_tokens(guide, len(self._pieces)).tolist()
        if not 0 < len(tokens) <= _FEW_ALLOWED:
            return []
        distances = dict(zip(tokens, guide.distances(tokens).tolist(), strict=True))
        best = min(tokens, key=distances.__getitem__)
        others = (self._pieces[token].strip() for token in tokens)
        is_forced = all(
            self._pieces[best].startswith(it) or it.startswith((self._pieces[best], b"\\")) for it in others
        )
        kind = "spec", is_forced, self._pieces[best].strip().isalnum()
        return [Guess(self._experience.chance(kind, _SURE if is_forced else 1 - _SURE), best, kind)]

    def _key(self, token: int) -> Hashable:
        """In the prompt, a token stands for its text without spaces, as a quote or a key is written without them."""
        return (self._pieces[token].strip() or token) if 0 <= token < len(self._pieces) else token

    @cached_property
    def _own(self) -> Phrases:
        return Phrases()

    @cached_property
    def _before(self) -> Phrases:
        phrases = Phrases()
        for tokens in ([START, *it] for it in (*self._earlier, self._row.example.initial.tokens)):
            phrases.add(tokens, tokens)
        return phrases

    @cached_property
    def _prompt(self) -> Phrases:
        """Empty unless the source is a list of the output's own tokens."""
        source, phrases = self._runner.source(self._row.example).encoded, Phrases()
        if isinstance(source, list) and all(isinstance(it, int) and 0 <= it < len(self._pieces) for it in source):
            phrases.add(list(map(self._key, source)), source)
        return phrases

    @cached_property
    def _fresh_guide(self) -> Matcher | None:
        with suppress(GrammarcError):
            return self._runner.vocabulary.matcher(self._row.example.request.language.unchecked, None)
        return None
