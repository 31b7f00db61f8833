"""The speed of the semantic loss: python -m benchmarks.losses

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
from benchmarks import tables
from grammarc_runtime.losses import SemanticLoss

TAGS = ["O", *(f"{edge}-{kind}" for kind in ("PER", "ORG", "LOC", "MISC") for edge in "BI")]
ROWS, WIDTH, ROUNDS = 32, 50, 101


def milliseconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def learn(loss: Callable[..., torch.Tensor], *arguments: object) -> None:
    loss(*arguments).backward()


def against_crf(name: str, lengths: list[int]) -> list[str]:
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
    return [name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}×", f"{times[0][0]:.0f}"]


def on_a_grammar(spec: str, vocab: str, words: int, length: int) -> list[str]:
    constraint, inputs = grammarc.load(spec), ["w " * words]
    logits = torch.randn(1, length, len(vocab), requires_grad=True)
    calls = (
        partial(learn, SemanticLoss(constraint, vocab), logits, inputs),
        partial(rt.best_valid, constraint, logits, vocab, inputs),
    )
    cells = []
    for call in calls:
        cells += [f"{milliseconds(call):.0f}", f"{statistics.median(milliseconds(call) for _ in range(9)):.1f}"]
    return [f"`{spec}`" + f", {words} words" * bool(words), str(length), *cells]


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    warm, logits = grammarc.load("azbz"), torch.zeros(1, 2, 2, requires_grad=True)  # loads the kernels
    learn(SemanticLoss(warm, "zb"), logits, ["bz"])
    rt.best_valid(warm, logits, "zb", ["bz"])

    rows = [
        against_crf(f"{ROWS} × {WIDTH}", [WIDTH] * ROWS),
        against_crf(f"{ROWS} rows of {WIDTH - ROWS + 1} to {WIDTH}", list(range(WIDTH, WIDTH - ROWS, -1))),
    ]
    tables.save("losses-tags", ["Batch", "`SemanticLoss`, ms", "pytorch-crf, ms", "Ratio", "First call, ms"], rows)
    rows = [on_a_grammar("shift_reduce_exact", "sr!", *size) for size in ((25, 83), (60, 203))]
    rows += [on_a_grammar("json", string.printable, 0, length) for length in (30, 100)]
    tables.save(
        "losses-grammars", ["Spec", "Length", "Loss: first call, ms", "later", "`best_valid`: first", "later"], rows
    )


if __name__ == "__main__":
    main()
