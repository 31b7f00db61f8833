"""Random values, written with random slips, comments, cuts and prose in four languages, some beside a rival value.

python -m benchmarks.recovery.stress [--cases 50000] [--seed 0]

The writer shares no code with recovery. A result is wrong if it is any value but the one that was meant; for a text
that was cut, any but a start of it that is marked as truncated.
"""

from __future__ import annotations

import argparse
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import grammarc
from benchmarks import tables
from benchmarks.recovery import judges

KEYS = ["name", "age", "tags", "note", "city", "score", "items", "ok", "first name", "größe", "名前"]
TEXTS = ["red", "New York", "it's", "a, b", "{x}", "[1]", "雪", "// no", "x: y", "C# and F#", "two\nlines", "```", "5"]
TEXTS += ['he said "hi"', "None", "café", "http://a.b/c", "</think>", "50%", "a\\d", "the dogs' bowl", ""]
COMMENTS = [" // 30 more follow\n", " /* see {above}, 7 */ ", " # it's set\n", ' // "x": 1\n']
SLIPS = ["single quotes", "curly quotes", "bare keys", "bare words", "python", "raw strings", "comments"]
SLIPS += ["extra commas", "missing commas", "missing colons", "missing quotes"]
_LOST_QUOTE = "\0"  # marks the place until the text is finished


class Prose(NamedTuple):
    lead: str
    close: str
    sentence: str
    """With the answer in it."""
    rival: str
    """With another value in it."""


LANGUAGES = [
    Prose(
        "Sure! Here's the result:", "Let me know if that's wrong [sic].", "I think it is %s, overall.", "Some say %s."
    ),
    Prose("Voilà le résultat :", "N'hésitez pas (vraiment).", "La réponse est %s.", "Le format ressemble à %s ici."),
    Prose("Вот результат:", "Надеюсь, это поможет!", "Ответ — %s, наверное.", "Например, %s не подходит."),
    Prose("结果如下：", "希望对你有帮助。", "答案是%s。", "格式类似%s这样。"),
]


class Case(NamedTuple):
    text: str
    value: Any
    has_rival: bool
    is_cut: bool


def random_value(rng: random.Random, depth: int = 0) -> Any:
    if depth == 0 or (depth < 3 and rng.random() < 0.3):
        members = [random_value(rng, depth + 1) for _ in range(rng.choice([0, 1, 1, 2, 2, 3, 3, 4, 4, 5]))]
        return members if rng.random() < 0.4 else dict(zip(rng.sample(KEYS, len(members)), members, strict=True))
    return rng.choice([True, None, rng.randint(-99, 9999), rng.randint(1, 999) / 8, *rng.sample(TEXTS, 4)])


class Writer:
    """It has up to two habits, and makes each of the one-off slips now and then."""

    def __init__(self, rng: random.Random) -> None:
        self._rng, self._slips = rng, set(rng.sample(SLIPS, rng.choice([0, 1, 1, 2])))
        self._break = rng.choice(["", "\n"])

    def write(self, value: Any) -> str:
        if isinstance(value, dict):
            return self._around("{", [self._member(key, inner) for key, inner in value.items()], "}")
        if isinstance(value, list):
            return self._around("[", [self.write(item) for item in value], "]")
        if isinstance(value, str):
            is_bare = "bare words" in self._slips and value in ("red", "New York", "café", "雪", "C# and F#")
            return value if is_bare else self._string(value)
        return repr(value) if "python" in self._slips else json.dumps(value)

    def _now_and_then(self, slip: str) -> bool:
        return slip in self._slips and self._rng.random() < 0.25

    def _member(self, key: str, value: Any) -> str:
        name = key if "bare keys" in self._slips and " " not in key else self._string(key)
        return f"{name}{'' if self._now_and_then('missing colons') else ':'} {self.write(value)}"

    def _around(self, opener: str, members: list[str], closer: str) -> str:
        text = opener + self._break
        for number, member in enumerate(members, 1):
            is_last = number == len(members)
            if (
                not is_last
                and member.endswith('"')
                and member[-2:-1].isalpha()
                and self._now_and_then("missing quotes")
            ):
                member, self._slips = member[:-1] + _LOST_QUOTE, self._slips - {"missing quotes"}
            is_word = (
                member.rstrip(_LOST_QUOTE)[-1].isalpha() and "bare words" in self._slips
            )  # its end would be anybody's guess
            has_comma = (
                "extra commas" in self._slips if is_last else is_word or not self._now_and_then("missing commas")
            )
            comment = self._rng.choice(COMMENTS) if self._now_and_then("comments") else ""
            text += member + "," * has_comma + (comment or self._break or " " * (not is_last))
        return text + closer

    def _string(self, text: str) -> str:
        inside = json.dumps(text, ensure_ascii=False)[1:-1]
        if "single quotes" in self._slips:
            return repr(text)
        if "raw strings" in self._slips:
            inside = text
        return f"“{inside}”" if "curly quotes" in self._slips else f'"{inside}"'


def random_case(rng: random.Random) -> Case:
    """A rival never stands out more than the answer does, as nobody could then tell which was meant."""
    value, prose = random_value(rng), rng.choice(LANGUAGES)
    written, is_cut = Writer(rng).write(value), rng.random() < 0.15
    frame = rng.choice(["%s", "lines", "fence", "sentence"])
    lead, close = (rng.choice(["", text]) for text in (f"{prose.lead}\n", f"\n\n{prose.close}"))
    frame = {"lines": f"{lead}%s{close}", "fence": f"{lead}```json\n%s\n```{close}", "sentence": prose.sentence}.get(
        frame, frame
    )
    before, _, after = frame.partition("%s")
    if is_cut := is_cut and len(written) > 2:
        written, after = written[: rng.randrange(2, len(written))], ""
        written = re.sub(f'{_LOST_QUOTE}[^"]*\\Z', "", written)  # or it would be a faultless start of another value
    written = written.replace(_LOST_QUOTE, "")
    other = random_value(rng)
    is_remark = re.fullmatch(r"\[\s*[^\W\d][\w #]*\s*\]?", written)  # as [sic] is, which is no rival to anything
    if has_rival := rng.random() < 0.25 and other != value and not is_remark and "</think>" not in str(other):
        rival = Writer(rng).write(other) if rng.random() < 0.3 else json.dumps(other, ensure_ascii=False)
        places = [prose.rival, "<think>%s</think>"] + ["%s", "```json\n%s\n```"] * (frame != prose.sentence)
        rival = rng.choice(places).replace("%s", rival.replace(_LOST_QUOTE, ""))
        before, after = (
            (f"{rival}\n\n{before}", after) if is_cut or rng.random() < 0.5 else (before, f"{after}\n\n{rival}")
        )
    return Case(before + written + after, value, has_rival, is_cut)


def verdicts(cases: int, seed: int) -> Iterator[tuple[Case, str]]:
    """Each case, and "kept", "refused" or "wrong"."""
    rng, language = random.Random(seed), grammarc.load("json").bind()
    for _ in range(cases):
        case = random_case(rng)
        try:
            found = language.recover(case.text)
        except grammarc.RecoveryError:
            yield case, "refused"
        else:
            is_start = case.is_cut and found.truncated and judges.is_start(found.value, case.value)
            yield case, "kept" if is_start or judges.is_same(found.value, case.value) else "wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=0)
    given, counts = parser.parse_args(), dict[str, Counter[str]]()
    for case, verdict in verdicts(given.cases, given.seed):
        kind = "cut" if case.is_cut else "with a rival" if case.has_rival else "no rival and no cut"
        counts.setdefault(kind, Counter())[verdict] += 1
        if verdict == "wrong":
            print(f"wrong: {case.text!r}")
    rows = []
    for kind, count in sorted(counts.items()):
        kept = f"{count['kept']:,} ({count['kept'] / count.total():.1%})"
        rows.append([kind, kept, f"{count['refused']:,}", count["wrong"]])
    tables.save("recovery-slips", ["Texts", "Data kept", "Refused", "Silently wrong"], rows)


if __name__ == "__main__":
    main()
