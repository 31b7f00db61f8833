"""Random schemas over a few keys and values, judged beside `jsonschema`.

python -m tests.fuzz.schemas FIRST_SEED COUNT
"""

import json
import random
import re
import sys
from collections import Counter

import jsonschema

import grammarc

KEYS = ["a", "b", "ab", "c"]
SCALARS = [None, True, False, 0, 1, 2, 3, -2, 6, 10, 2.5, 0.75, "", "a", "b", "ab", "abc"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
PATTERNS = ["^a", "b$", "^.$", "c|b", "^ab$", "^(?!a)"]


def instance(rng, depth=2):
    kind = rng.random() if depth else 0
    if kind < 0.4:
        return rng.choice(SCALARS)
    if kind < 0.65:
        return [instance(rng, rng.randrange(depth)) for _ in range(rng.randint(0, 4))]
    return {key: instance(rng, rng.randrange(depth)) for key in rng.sample([*KEYS, "z"], rng.randint(0, 4))}


def schema(rng, depth=3):
    def inner():
        return rng.random() < 0.5 if rng.random() < 0.1 else schema(rng, depth - 1)

    def member():
        return {"$ref": "#"} if rng.random() < 0.05 else inner()

    def some(items, most=2):
        return rng.sample(items, rng.randint(1, most))

    def small():
        return rng.randint(0, 3)

    makers = {
        "type": lambda: some(TYPES, 3),
        "enum": lambda: [instance(rng, rng.random() < 0.3) for _ in range(rng.randint(1, 4))],
        "multipleOf": lambda: rng.choice([2, 3, 10, 0.5, 1.25]),
        "pattern": lambda: rng.choice(PATTERNS),
        "required": lambda: some(KEYS),
        "uniqueItems": lambda: rng.random() < 0.3,
        "dependentRequired": lambda: {key: some(KEYS) for key in some(KEYS)},
    }
    makers |= dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], small)
    makers |= {side + what: small for side in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")}
    nested = dict.fromkeys(["not", "if", "then", "else", "propertyNames"], inner)
    nested |= dict.fromkeys(["items", "contains", "additionalProperties"], member)
    nested |= dict.fromkeys(["allOf", "anyOf", "oneOf", "prefixItems"], lambda: [inner() for _ in some(KEYS, 3)])
    nested |= {
        "properties": lambda: {key: member() for key in some(KEYS)},
        "patternProperties": lambda: {pattern: member() for pattern in some(PATTERNS)},
        "dependentSchemas": lambda: {key: inner() for key in some(KEYS)},
    }
    chosen = [*some(list(makers))[: rng.randint(not depth, 2)], *(some(list(nested)) if depth else ())]
    chosen += {"if": ["then"], "contains": ["maxContains"]}.get(chosen[-1], [])[: rng.randint(0, 2)]
    return {keyword: (makers | nested)[keyword]() for keyword in chosen}


def disagreements(seed, repairs=1):
    """The texts on which grammarc and `jsonschema` differ, samples and repairs included. None for a refused schema."""
    rng = random.Random(seed)
    made = schema(rng, rng.randint(1, 3))
    is_valid = jsonschema.Draft202012Validator(made).is_valid
    texts = [json.dumps(instance(rng)) for _ in range(60)]
    try:
        language = grammarc.from_json_schema(made, limits=grammarc.Limits(spec_size=200_000)).bind()
    except grammarc.EmptyLanguageError:
        return [(made, text) for text in texts if is_valid(json.loads(text))]
    except (grammarc.SpecError, grammarc.LimitError):
        return None
    wrong = [text for text in texts if language.accepts(text) != is_valid(json.loads(text))]
    written = [*language.sample(8, seed=seed), *(language.repair(text[:-1]).output for text in texts[:repairs])]
    wrong += [
        text for text in written if _is_plain(text) and not (is_valid(json.loads(text)) and language.accepts(text))
    ]
    return [(made, text) for text in wrong]


def _is_plain(text):
    """Python reads it as it is written: no key comes twice, no number is rounded, and no line ends in a string,
    where its regexes differ from JavaScript's."""
    faults = []

    def number(numeral):
        faults.append("e" in numeral.lower() or len(numeral) > 12)

    def members(pairs):
        faults.append(len(dict(pairs)) < len(pairs))
        return dict(pairs)

    value = json.loads(text, parse_float=number, parse_int=number, object_pairs_hook=members)
    return not any(faults) and not re.search(r"\\(n|r|u2028|u2029)", json.dumps(value))


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    tally = Counter()
    for seed in range(first, first + count):
        found = disagreements(seed, repairs=seed % 4 == 0)
        tally["refused" if found is None else "differ" if found else "agree"] += 1
        if found:
            print(seed, json.dumps(found[0][0]), found[0][1], flush=True)
    print(dict(tally))
