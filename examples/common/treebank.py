"""Penn Treebank brackets as shift-reduce programs, and bracket F1 between programs.

`s` pushes a word, each `r` pops an item into the node being built, and `!` (typed: `!NP`) pushes that node.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from grammarc_runtime.compare.metrics import overlap_f1

SOURCE = (
    "The folder needs train.ptb, dev.ptb and test.ptb, with one `(ROOT ...)` tree a line: const/*.ptb of "
    "github.com/amir-zeldes/gum, divided as its splits.md says."
)
MAX_WORDS = {"train": 25, "dev": 40, "test": 40}
COMMON = 10  # a word seen fewer times in training is replaced by its part-of-speech tag


@dataclass
class Parse:
    words: list[tuple[str, str]]  # each with its tag
    program: list[str]


def read_programs(data: Path, *, typed: bool) -> dict[str, list[dict[str, str]]]:
    """The sentences of up to MAX_WORDS words in train.ptb, dev.ptb and test.ptb, each with its program."""
    known = common_words(data / "train.ptb")
    return {split: programs(data / f"{split}.ptb", known, most, typed=typed) for split, most in MAX_WORDS.items()}


def common_words(path: Path) -> set[str]:
    counts = Counter(word for parse in _parses(path) for word, _ in parse.words)
    return {word for word, count in counts.items() if count >= COMMON}


def programs(path: Path, known: set[str], max_words: int, *, typed: bool) -> list[dict[str, str]]:
    return [
        {
            "input": " ".join(word if word in known else tag for word, tag in parse.words),
            "target": " ".join(parse.program) if typed else "".join(action[0] for action in parse.program),
        }
        for parse in _parses(path)
        if len(parse.words) <= max_words
    ]


def _parses(path: Path) -> Iterator[Parse]:
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.strip():
            yield parse_tree(line)


def parse_tree(text: str) -> Parse:
    """Read `(ROOT ...)`. Tags, function labels, empty elements and a root above one phrase are not in the program."""
    parse = Parse([], [])
    labels: list[str] = []
    children = [0]
    for tag, word, label in re.findall(r"\(([^\s()]+) ([^\s()]+)\)|\(([^\s()]+)|\)", text):
        if label:
            labels.append(re.split("[-=]", label)[0])
            children.append(0)
            continue
        if tag == "-NONE-":
            continue
        if word:
            parse.words.append((word.lower(), tag))
            parse.program.append("s")
        else:
            label, count = labels.pop(), children.pop()
            if not count:  # it held only empty elements
                continue
            if labels or count > 1 or parse.program[-1] == "s":
                parse.program += ["r"] * count + [f"!{label}"]
        children[-1] += 1
    return parse


def bracket_f1(output: str, target: str) -> float:
    """F1 over (first word, last word, label). An invalid program gets credit for every node that it does build."""
    return overlap_f1(_brackets(output), _brackets(target))


def _brackets(program: str) -> Iterator[tuple[int, int, str]]:
    stack: list[tuple[int, int]] = []
    popped: list[tuple[int, int]] = []
    words = 0
    for action in re.findall(r"[sr]|![A-Z]*", program):
        if action == "s":
            stack.append((words, words))
            words += 1
        elif action == "r":
            popped += stack[-1:]
            del stack[-1:]
        elif popped:
            stack.append((min(popped)[0], max(popped)[1]))
            popped = []
            yield (*stack[-1], action[1:])
