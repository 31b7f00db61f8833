"""Zero truncation, cross-entropy and inner steps, as training curves on Twitter POS.

python -m benchmarks.energy.ablations
"""

from __future__ import annotations

from matplotlib.figure import Figure

from benchmarks.energy.corpora import ROOT
from benchmarks.energy.runs import PUBLISHED, print_table, run

EPOCHS = 10
NO_CROSS_ENTROPY = {"cross_entropy": 0}
LOSSES = {
    "cross-entropy": {},
    "cross-entropy, truncated": {"truncate": True},
    "no cross-entropy": NO_CROSS_ENTROPY,
    "no cross-entropy, truncated": NO_CROSS_ENTROPY | {"truncate": True},
}
STEPS = {
    "cross-entropy, 1 step": {},
    "cross-entropy, 4 steps": {"inner_steps": 4},
    "no cross-entropy, 1 step": NO_CROSS_ENTROPY,
    "no cross-entropy, 4 steps": NO_CROSS_ENTROPY | {"inner_steps": 4},
}
PANELS = [
    ("Baseline: truncation", "baseline", LOSSES),
    ("Stacked: truncation", "stacked", LOSSES),
    ("Stacked: inner steps", "stacked", STEPS),
]
STYLES = [("#0072B2", "-"), ("#0072B2", "--"), ("#D55E00", "-"), ("#D55E00", "--")]


def main() -> None:
    figure, rows = Figure(figsize=(11, 4.4), layout="constrained"), []
    for axes, (title, form, variants) in zip(figure.subplots(1, 3, sharey=True), PANELS, strict=True):
        for (label, options), (colour, dashes) in zip(variants.items(), STYLES, strict=True):
            curve = run("pos", form, 0, epochs=EPOCHS, **PUBLISHED | options)["curve"][:EPOCHS]
            axes.plot(range(1, len(curve) + 1), curve, dashes, color=colour, label=label)
            rows.append([title, label, f"{max(curve):.1f}"])
        axes.set(title=title, xlabel="epoch", ylim=(0, 100))
        axes.grid(alpha=0.3)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), frameon=False)
    figure.supylabel("validation accuracy, %")
    figure.savefig(ROOT / "docs" / "benchmarks" / "energy-ablations.png", dpi=90)
    print_table(["Panel", "Variant", "Best accuracy"], rows)


if __name__ == "__main__":
    main()
