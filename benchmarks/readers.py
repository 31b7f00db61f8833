"""Compares each reader with the tool or the test suite that defines its format.

python benchmarks/readers.py FOLDER [--samples 300]

FOLDER holds these, which are not in this repository:

- `gbnf/`: llama.cpp's grammars as kept in guidance-ai/llguidance (c75b0d9), and the `.ebnf` files of
  epfl-dlab/transformers-CFG (251947e);
- `lark/`: the grammars of lark-parser/lark (9bae961);
- `json-schema/`: 18 files of json-schema-org/JSON-Schema-Test-Suite (44401e0), from `tests/draft2020-12`;
- `nltk/`: the ATIS grammar by George Heidorn and Eric Ringger, adapted by Peter Ljunglöf, from nltk/nltk_data
  (5db857e).
"""

from __future__ import annotations

import argparse
import json
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import grammarc

Judge = Callable[[str], bool]


def xgrammar_judge(path: Path) -> Judge:
    import xgrammar

    text = path.read_text(encoding="utf-8").replace("::= |", '::= "" |')  # XGrammar wants ε spelled out
    compiled = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo([]), max_threads=1).compile_grammar(text)

    def accepts(text: str) -> bool:
        matcher = xgrammar.GrammarMatcher(compiled, terminate_without_stop_token=True)
        return bool(matcher.accept_string(text) and matcher.is_terminated())

    return accepts


def lark_judge(path: Path) -> Judge:
    import lark

    parser = lark.Lark.open(str(path), lexer="dynamic_complete", ambiguity="forest")

    def accepts(text: str) -> bool:
        try:
            parser.parse(text)
        except lark.UnexpectedInput:
            return False
        except RuntimeError as error:  # Lark trips when ignored text at the end lets it finish a parse in two ways
            if "multiple start symbol items" not in str(error):
                raise
        return True

    return accepts


def mutants(samples: list[str], seed: int) -> Iterable[str]:
    """Three for each sample, each with a character added, dropped or changed, or with a part of another spliced in."""
    rng = random.Random(seed)
    characters = [sorted(set("".join(samples))), ' \t\n"\\/é雪']
    for text in samples * 3:
        place, other = rng.randint(0, len(text)), rng.choice(samples)
        added = rng.choice(["", *map(rng.choice, characters), other[rng.randint(0, len(other)) :]])
        yield text[:place] + added + text[place + rng.randint(not added, 1) :]


@dataclass
class Agreement:
    valid: int = 0
    invalid: int = 0
    only_ours: list[str] = field(default_factory=list)
    only_theirs: list[str] = field(default_factory=list)


def agreement(path: Path, samples: int, seed: int = 0) -> Agreement:
    language = grammarc.load(path).bind()
    judge = (lark_judge if path.suffix == ".lark" else xgrammar_judge)(path)
    sampled = language.sample(samples, seed=seed)
    result = Agreement()
    for text in dict.fromkeys([*sampled, *mutants(sampled, seed)]):
        ours, theirs = language.accepts(text), judge(text)
        result.valid += ours and theirs
        result.invalid += not ours and not theirs
        if ours != theirs:
            (result.only_ours if ours else result.only_theirs).append(text)
    return result


@dataclass
class SuiteResult:
    loaded: int = 0
    refused: list[str] = field(default_factory=list)
    counts: Counter[tuple[bool, bool]] = field(default_factory=Counter)  # by (valid, accepted)
    wrong: list[str] = field(default_factory=list)


def schema_suite(folder: Path) -> SuiteResult:
    """Each instance is written twice: compact in ASCII, and indented with its characters as they are."""
    result = SuiteResult()
    for path in sorted(folder.glob("*.json")):
        for group in json.loads(path.read_text(encoding="utf-8")):
            try:
                accepts: Judge = grammarc.from_json_schema(group["schema"]).bind().accepts
            except grammarc.EmptyLanguageError:
                accepts = frozenset[str]().__contains__
            except grammarc.SpecError as error:
                result.refused.append(error.message.partition(": ")[2])
                continue
            result.loaded += 1
            for test in group["tests"]:
                data, valid = test["data"], test["valid"]
                texts = json.dumps(data, separators=(",", ":")), json.dumps(data, indent=1, ensure_ascii=False)
                accepted = (all if valid else any)(map(accepts, texts))
                result.counts[valid, accepted] += 1
                if accepted != valid:
                    result.wrong.append(f"{path.name}: {group['description']}: {test['description']}")
    return result


def atis_sentences(folder: Path) -> list[tuple[str, bool]]:
    """Each test sentence, and whether it has a parse."""
    lines = re.findall(r"^(\d+) *: *(.*)", (folder / "atis_sentences.txt").read_text(encoding="latin-1"), re.M)
    return [(sentence, int(parses) > 0) for parses, sentence in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--samples", type=int, default=300)
    options = parser.parse_args()

    print(
        "| Grammar | Both accept | Both reject | Only grammarc accepts | Only the tool accepts |\n" + "| --- " * 5 + "|"
    )
    for path in [*sorted(options.folder.glob("gbnf/*bnf")), *sorted(options.folder.glob("lark/*.lark"))]:
        found = agreement(path, options.samples)
        print(f"| {path.name} | {found.valid} | {found.invalid} | {len(found.only_ours)} | {len(found.only_theirs)} |")

    suite = schema_suite(options.folder / "json-schema")
    print(f"\nJSON Schema: {suite.loaded} schemas load, {len(suite.refused)} are refused", *suite.refused, sep="\n  ")
    for valid, name in ((True, "valid"), (False, "invalid")):
        accepted, rejected = suite.counts[valid, True], suite.counts[valid, False]
        print(f"{accepted} of {accepted + rejected} {name} instances accepted")
    print(*suite.wrong, sep="\n")

    language = grammarc.load(options.folder / "nltk/atis.cfg").bind()
    sentences = atis_sentences(options.folder / "nltk")
    right = sum(language.accepts(sentence) == parses for sentence, parses in sentences)
    repairs = [language.repair(sentence) for sentence, parses in sentences if not parses]
    print(f"ATIS: {right} of {len(sentences)} sentences judged as their parse counts say")
    print(f"{sum(r.exact and language.accepts(r.output) for r in repairs)} of {len(repairs)} repairs valid and exact")


if __name__ == "__main__":
    main()
