"""The speed of the semantic loss: python benchmarks/losses.py

First against pytorch-crf's likelihood on BIO batches, then on grammars. Times are CPU time on one thread.
"""

import statistics
import string
import time
from collections.abc import Callable
from functools import partial

import torch
from torchcrf import CRF

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.losses import SemanticLoss

TAGS = ["O", *(f"{edge}-{kind}" for kind in ("PER", "ORG", "LOC", "MISC") for edge in "BI")]
ROWS, WIDTH, ROUNDS = 32, 50, 101


def milliseconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def learn(loss: Callable[..., torch.Tensor], *arguments: object) -> None:
    loss(*arguments).backward()


def against_crf(name: str, lengths: list[int]) -> None:
    """Every round has new logits and new sentences, and times one library right after the other."""
    crf, semantic = CRF(len(TAGS), batch_first=True), SemanticLoss(grammarc.load("bio"), TAGS)
    mask = torch.arange(WIDTH) < torch.tensor(lengths)[:, None]
    times = []
    for turn in range(ROUNDS):
        logits = torch.randn(ROWS, WIDTH, len(TAGS), requires_grad=True)
        gold = torch.randint(len(TAGS), (ROWS, WIDTH))
        inputs = [" ".join(f"w{turn}-{row}-{at}" for at in range(length)) for row, length in enumerate(lengths)]
        calls = (semantic, logits, inputs, lengths), (crf, logits, gold, mask)
        times.append([milliseconds(partial(learn, *call)) for call in calls])
    ours, theirs = (statistics.median(column) for column in zip(*times[1:], strict=True))
    print(f"| {name} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} | {times[0][0]:.0f} |")


def on_a_grammar(spec: str, vocab: str, words: int, length: int) -> None:
    constraint, inputs = grammarc.load(spec), ["w " * words]
    logits = torch.randn(1, length, len(vocab), requires_grad=True)
    calls = (
        partial(learn, SemanticLoss(constraint, vocab), logits, inputs),
        partial(rt.best_valid, constraint, logits, vocab, inputs),
    )
    cells = []
    for call in calls:
        cells += [f"{milliseconds(call):.0f}", f"{statistics.median(milliseconds(call) for _ in range(9)):.1f}"]
    print(f"| `{spec}`{f', {words} words' if words else ''} | {length} | {' | '.join(cells)} |")


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    warm, logits = grammarc.load("azbz"), torch.zeros(1, 2, 2, requires_grad=True)  # loads the kernels
    learn(SemanticLoss(warm, "zb"), logits, ["bz"])
    rt.best_valid(warm, logits, "zb", ["bz"])

    print("| Batch | `SemanticLoss`, ms | pytorch-crf, ms | Ratio | First call of `SemanticLoss`, ms |")
    print("| --- | ---: | ---: | ---: | ---: |")
    against_crf(f"{ROWS} × {WIDTH}", [WIDTH] * ROWS)
    against_crf(f"{ROWS} rows of {WIDTH - ROWS + 1} to {WIDTH}", list(range(WIDTH, WIDTH - ROWS, -1)))

    print("\n| Spec | Length | Loss: first call, ms | later | `best_valid`: first call, ms | later |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    on_a_grammar("shift_reduce_exact", "sr!", 25, 83)
    on_a_grammar("shift_reduce_exact", "sr!", 60, 203)
    for length in (30, 100):
        on_a_grammar("json", string.printable, 0, length)


if __name__ == "__main__":
    main()
