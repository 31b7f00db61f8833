"""XGrammar's greedy masked decoding, given the whole of each example's constraint.

The rules of the task's spec become EBNF as they stand. Those that depend on the input are written out for each
example: a span is a chain of rules with one link per word or punctuation mark.
"""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import torch

from benchmarks.accuracy_runs import Bench, Outcomes
from grammarc_runtime.compare.scoring import Outcome

HUGGING_FACE_TASKS = ("geoquery", "span_qa", "snips")
BATCH = 16


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def span_rules(text: str, *, escaped: bool = False) -> list[str]:
    """`Span`, which derives the same strings as grammarc's `span(text)`."""
    links = re.findall(r"(\s*)([^\W_]+|\S)", text.strip())

    def written(piece: str) -> str:
        return _literal(_literal(piece)[1:-1] if escaped else piece)

    rules = ["Span ::= " + " | ".join(f"{written(word)} After{i}" for i, (_, word) in enumerate(links))]
    rules += [f'After{i} ::= "" | {written(gap + word)} After{i + 1}' for i, (gap, word) in enumerate(links[1:])]
    return [*rules, f'After{len(links) - 1} ::= ""']


def ebnf(task: str, spec: str, text: str) -> str:
    """The language of the input `text`. It may open with a space, as the first word of a T5 output does."""
    if task == "span_qa":
        return "\n".join(['root ::= " "? Span', *span_rules(text)])
    source = re.sub(r"\n +", " ", Path(spec).read_text(encoding="utf-8"))
    rules = dict(re.findall(r"^(\w+) -> (.*)$", source, flags=re.MULTILINE))
    root = next(iter(rules))
    if task == "snips":
        return "\n".join([f"root ::= {root}", *_as_ebnf(rules | {"Quote": "Span"}), *span_rules(text, escaped=True)])
    states = [state for state in re.findall(r'"(.*?)"', rules.pop("AnyState")) if re.search(rf"\b{state}\b", text)]
    rules |= {"Name": "Span", "State": " | ".join(map(_literal, states))}
    if not states:
        del rules["State"]
        rules["Entity"] = rules["Entity"].replace("""| "stateid('" State "')" """, "")
    return "\n".join([f'root ::= " "? {root}', *_as_ebnf(rules), *span_rules(text)])


def _as_ebnf(rules: dict[str, str]) -> list[str]:
    return [f"{head} ::= {body}" for head, body in rules.items()]


def _tokenizer_info(tokenizer: Any, config: Any) -> Any:
    import xgrammar

    if not config.is_encoder_decoder:
        return xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=config.vocab_size)
    # XGrammar does not detect that T5's "▁" stands for a space.
    return xgrammar.TokenizerInfo(
        tokenizer.convert_ids_to_tokens(list(range(len(tokenizer)))),
        xgrammar.VocabType.BYTE_FALLBACK,
        vocab_size=config.vocab_size,
        stop_token_ids=[tokenizer.eos_token_id],
        add_prefix_space=True,
    )


class _Masks:
    """As XGrammar's own logits processor, which fails on a row that needs a character the tokenizer lacks.

    Here such a row ends, and counts as invalid.
    """

    def __init__(self, grammars: list[Any], end: int) -> None:
        import xgrammar

        self.matchers, self.end = [xgrammar.GrammarMatcher(grammar) for grammar in grammars], end
        self.bitmask = xgrammar.allocate_token_bitmask(len(grammars), grammars[0].tokenizer_info.vocab_size)
        self.going, self.started = list(range(len(grammars))), False

    def __call__(self, tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        import xgrammar

        if self.started:
            last = tokens[:, -1].tolist()
            self.going = [i for i in self.going if last[i] != self.end and self.matchers[i].accept_token(last[i])]
        self.started = True
        for row in self.going:
            self.matchers[row].fill_next_token_bitmask(self.bitmask, row)
        xgrammar.apply_token_bitmask_inplace(scores, self.bitmask)
        scores[scores.isneginf().all(1), self.end] = 0
        return scores


def decode_with_xgrammar(bench: Bench) -> Outcomes:
    """`model.generate` under XGrammar's masks, on the same token ids that grammarc's methods read."""
    import xgrammar
    from transformers import AutoTokenizer

    task, net = bench.task, bench.model.module
    assert hasattr(net, "generate")
    tokenizer: Any = AutoTokenizer.from_pretrained(task.model_name)
    config: Any = net.config
    tokenizer.padding_side = "right" if config.is_encoder_decoder else "left"
    compiler = xgrammar.GrammarCompiler(_tokenizer_info(tokenizer, config), max_threads=1)
    order = sorted(bench.invalid, key=lambda index: len(bench.records[index]["input"]))
    outcomes = {}
    for start in range(0, len(order), BATCH):
        records = {index: bench.records[index] for index in order[start : start + BATCH]}
        prompts = [(task.prompt or "{input}").format_map(record) for record in records.values()]
        sources = [bench.model.encode(prompt, bench.constraint.input_unit) for prompt in prompts]
        batch = tokenizer.pad({"input_ids": sources}, return_tensors="pt")
        grammars = [compiler.compile_grammar(ebnf(task.name, task.spec, r["input"])) for r in records.values()]
        with torch.inference_mode():
            written = net.generate(  # type: ignore[operator]
                **batch,
                max_new_tokens=task.max_length,
                do_sample=False,
                logits_processor=[_Masks(grammars, tokenizer.eos_token_id)],
            )
        written = written if config.is_encoder_decoder else written[:, batch["input_ids"].shape[1] :]
        texts = tokenizer.batch_decode(written, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        for (index, record), text in zip(records.items(), texts, strict=True):
            outcomes[index] = Outcome(text.strip(), bench.constraint.bind_example(record).accepts(text.strip()))
    return outcomes
