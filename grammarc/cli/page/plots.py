"""The report's two plots, as inline SVG. They hold numbers and our own labels, never a user's text."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping

from grammarc.cli.records.tally import OUTCOMES

_WIDTH, _HEIGHT = 520, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 504, 12, 206
_BARS = 20  # at most; narrower ones are hard to point at
_FEWEST_BARS = 6
_PERCENTILE_SHOWN = 95  # larger values of g share the last bar
_STEP_TICKS, _COUNT_TICKS, _G_TICKS = 8, 5, 10  # the most labels that fit on each axis


def _round_step(span: float, most: int) -> float:
    """The least of 1, 2, 5, 10, ... (or their tenths) that cuts `span` into at most `most` parts."""
    power = 10.0 ** math.floor(math.log10(span / most))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor * most >= span)


def _frame(
    title: str, across: Iterable[tuple[float, str]], up: Iterable[tuple[float, str]], axis: str, marks: str
) -> str:
    """`across` and `up` are ticks, each at a share of its axis."""
    parts = [f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">']
    for share, label in up:
        parts.append(f'<path class="grid" d="M{_LEFT} {_y(share)}H{_RIGHT}"/>')
        parts.append(f'<text x="{_LEFT - 8}" y="{_y(share) + 4}" text-anchor="end">{label}</text>')
    parts += [
        f'<text x="{_x(share)}" y="{_BOTTOM + 18}" text-anchor="middle">{label}</text>' for share, label in across
    ]
    parts.append(f'<text x="{_x(0.5)}" y="{_HEIGHT - 6}" text-anchor="middle">{axis}</text>')
    return "".join([*parts, marks, "</svg>"])


def _x(share: float) -> float:
    return round(_LEFT + share * (_RIGHT - _LEFT), 1)


def _y(share: float) -> float:
    return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)


def conversion(converted_at: Mapping[int, int], invalid: int, longest: int) -> str:
    """Returns a plot of the share of the `invalid` outputs that nudging had made valid, by each step up to `longest`.

    `converted_at` maps a step to the number of outputs that became valid there."""
    tick = max(1, int(_round_step(max(longest, 1), _STEP_TICKS)))
    end = (longest // tick + 1) * tick
    path, dots, so_far = f"M{_x(0)} {_y(0)}", [], 0
    for step, count in sorted(converted_at.items()):
        so_far += count
        x, y = _x(step / end), _y(so_far / invalid)
        path += f"H{x}V{y}"
        tip = f"by step {step}: {so_far:,} of {invalid:,} ({so_far / invalid:.1%})"
        dots.append(f'<circle class="nudged" cx="{x}" cy="{y}" r="3"><title>{tip}</title></circle>')
    path += f"H{_x(1)}"
    marks = f'<path class="area nudged" d="{path}V{_y(0)}Z"/><path class="curve nudged" d="{path}"/>{"".join(dots)}'
    across = [(step / end, f"{step:,}") for step in range(0, end + 1, tick)]
    up = [(quarter / 4, f"{quarter / 4:.0%}") for quarter in range(5)]
    return _frame("Conversion against steps", across, up, "nudging steps", marks)


def histogram(first_g: Mapping[tuple[float, str], int]) -> str:
    """Returns a histogram of `first_g`, a count of outputs by (first g, outcome). The last bar holds the tail."""
    whole = all(g == int(g) for g, _ in first_g)
    values = sorted(g for (g, _), count in first_g.items() for _ in range(count))
    width = _round_step(max(values[len(values) * _PERCENTILE_SHOWN // 100], 1e-9), _BARS - 1)
    width = max(width, 1) if whole else width
    bars: Counter[tuple[int, str]] = Counter()
    for (g, outcome), count in first_g.items():
        bars[min(max(math.ceil(round(g / width, 9)), 1), _BARS), outcome] += count
    count = max(_FEWEST_BARS, *(bar for bar, _ in bars))
    tallest = max(sum(bars[bar, outcome] for outcome in OUTCOMES) for bar in range(1, count + 1))
    tick = max(1, int(_round_step(tallest, _COUNT_TICKS)))
    top = math.ceil(tallest / tick) * tick
    marks, across = [], []
    for bar in range(1, count + 1):
        low, high = (bar - 1) * width, bar * width
        short = f"{high:g}" if whole and width == 1 else f"≤{high:g}"
        span = short if whole and width == 1 else f"{low + whole:g} to {high:g}"
        if bar == _BARS:
            short, span = f"&gt;{low:g}", f"over {low:g}"
        if (count - bar) % math.ceil(count / _G_TICKS) == 0:
            across.append(((bar - 0.5) / count, short))
        below = 0
        for outcome, label in OUTCOMES.items():
            if size := bars[bar, outcome]:
                left, right = _x((bar - 0.9) / count), _x((bar - 0.1) / count)
                shape = f"M{left} {_y(below / top)}V{_y((below + size) / top)}H{right}V{_y(below / top)}Z"
                marks.append(
                    f'<path class="bar {outcome}" d="{shape}"><title>g {span}: {size:,} {label}</title></path>'
                )
                below += size
    up = [(level / top, f"{level:,}") for level in range(0, top + 1, tick)]
    return _frame("The spread of g", across, up, "g of the first output", "".join(marks))
