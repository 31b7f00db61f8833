"""Each way to train, on both tasks, over five seeds.

python -m benchmarks.energy.forms
"""

from __future__ import annotations

from collections import Counter
from statistics import mean

from benchmarks.energy.corpora import TASKS
from benchmarks.energy.runs import PUBLISHED, SEEDS, print_table, run, spread

ROWS = [
    ("plain BLSTM", "blstm", {}),
    *[(form, form, PUBLISHED) for form in ("baseline", "separated", "shared", "stacked")],
    ("stacked, with the energy's cross-entropy", "stacked", {}),
]


def main() -> None:
    for task in TASKS:
        rows = []
        for label, form, options in ROWS:
            results = [run(task, form, seed, **options) for seed in SEEDS]
            scores = [result["test"] for result in results]
            row = [label, spread(scores), "", "", ""]
            if form != "blstm":
                pairs = sum((Counter(result["disagreements"]) for result in results), Counter())
                row[2:4] = [f"{mean(result[key] for result in results):.1f}" for key in ("viterbi", "gap")]
                row[4] = ", ".join(f"`{pair}` {count / len(SEEDS):.0f}" for pair, count in pairs.most_common(3))
            rows.append([*row, f"{mean(result['seconds'] for result in results):.0f}"])
        print_table([task, "Test", "Viterbi", "A − F", "A → F, most often", "CPU s"], rows)


if __name__ == "__main__":
    main()
