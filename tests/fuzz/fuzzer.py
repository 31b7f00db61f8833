"""A seeded fuzzer for the readers and all that follows them. Whatever a spec says, only a `GrammarcError` may come.

python -m tests.fuzz.fuzzer --cases 20000 [--first 0]

Each case has its own seed, so `--first N --cases 1` repeats case N.
"""

import argparse
import contextlib
import random
import re
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import numpy as np

import grammarc
from grammarc.spec.library import shipped
from tests.fuzz.generators import GENERATORS, OUTPUTS, PIECES

LIMITS = grammarc.Limits(spec_size=200_000, states=20_000, work=200_000, output_length=5_000)
VALUES = {
    "text": OUTPUTS,
    "int": [-1, 0, 2, 10**9],
    "list": [[], ["a"], ["", "a b", "b"], [1, 2]],
    "map": [{}, {"a": ["b", ""]}, {"a": "b", "": 1}],
}
BYTES = [bytes([byte]) for byte in range(256)]
SLOW = 5  # seconds; within LIMITS no case should come near
LIBRARY = [path.read_text(encoding="utf-8") for path in shipped().values()]


def mutate(rng, text):
    parts = re.findall(r"\w+|\s+|.", text) or [""]
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(parts))
        parts[place] = rng.choice(
            ["", rng.choice(parts), rng.choice(PIECES), parts[place] + rng.choice(PIECES), parts[place] * 150]
        )
    return "".join(parts)


def make_case(seed):
    rng = random.Random(seed)
    suffix = rng.choice([".cfg", *GENERATORS])
    if suffix == ".cfg" and rng.random() < 0.1:
        return rng, suffix, mutate(rng, rng.choice(LIBRARY))
    text = GENERATORS[suffix](rng)
    return rng, suffix, mutate(rng, text) if rng.random() < 0.4 else text


def walk_masks(rng, language, most_tokens=40):
    """Any walk through the masks ends in time, in an output that the spec accepts; or under names, maybe nowhere."""
    stop, bitmask, written = len(BYTES), np.zeros(len(BYTES) // 32 + 1, np.int32), b""
    matcher = language.matcher([*BYTES, None], stops=[stop], max_tokens=most_tokens)
    while True:
        matcher.fill(bitmask)
        allowed = np.flatnonzero(np.unpackbits(bitmask.view(np.uint8), bitorder="little")).tolist()
        if not allowed:
            assert language.may_dead_end, f"a dead end after {written!r}"
            return
        if (token := rng.choice(allowed)) == stop:
            break
        assert matcher.advance(token)
        written += BYTES[token]
    assert len(written) <= most_tokens and language.accepts(written.decode()), repr(written)


def run_case(seed, folder):
    """How far the case got: "refused", "compiled" or "repaired"."""
    rng, suffix, text = make_case(seed)
    path = folder / f"spec{suffix}"
    path.write_text(text, encoding="utf-8", errors="surrogatepass")
    stage = "refused"
    try:
        constraint = grammarc.from_regex(text, limits=LIMITS) if suffix == ".re" else grammarc.load(path, limits=LIMITS)
        stage = "compiled"
        assert constraint.summary()
        params = {name: rng.choice(VALUES[param.kind]) for name, param in constraint.params.items()}
        language = constraint.bind(rng.choice(OUTPUTS), **params)
        samples = language.sample(2, seed=seed)
        assert all(map(language.accepts, samples)), f"an invalid sample among {samples}"
        for output in (rng.choice(OUTPUTS), mutate(rng, samples[0])[:60]):
            fix = language.repair(output)
            assert language.accepts(fix.output), f"the repair of {output!r} is invalid: {fix.output!r}"
            assert language.accepts(output) == (fix.cost == 0) == (not language.broken(output)), repr(output)
            assert fix.lower_bound <= fix.cost
            assert bool(language.explain(output)) == (fix.cost > 0), repr(output)
            with contextlib.suppress(grammarc.RecoveryError):
                assert language.accepts(language.recover(output).output), repr(output)
        walk_masks(rng, language.unchecked)
    except grammarc.GrammarcError:
        return stage
    return "repaired"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--first", type=int, default=0)
    options = parser.parse_args()
    stages = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(options.first, options.first + options.cases):
            start, fault = time.process_time(), None
            try:
                stages[run_case(seed, Path(folder))] += 1
            except Exception:
                fault = traceback.format_exc(limit=-3)
            if (seconds := time.process_time() - start) > SLOW and not fault:
                fault = f"took {seconds:.0f} s"
            if fault:
                stages["faults"] += 1
                print(f"case {seed}: {make_case(seed)[1:]!r}\n{fault}", flush=True)
    print(dict(stages))
    return 1 if stages["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
