"""Specs with names, made at random, and their meaning by trying every derivation. It shares no code with grammarc."""

SYMBOLS = "ab,"


def random_rules(rng):
    """Two rules. Each may call either, but only after it has read a symbol, so that the search for derivations ends."""

    def part(depth, captured, has_read):
        kind = rng.choice(["seq", "seq", "alt", "star", "capture", "declare", "scope"] * (depth > 0) + ["leaf"] * 2)
        if kind == "leaf":
            leaves = [("text", rng.choice(["a", "b", ",", ""])), ("letters",), ("letters",), ("one_of",)]
            return rng.choice(leaves + [("copy",)] * 3 * len(captured) + [("rule", rng.choice("ST"))] * 2 * has_read)
        if kind == "seq":
            first = part(depth - 1, captured, has_read)
            return "seq", ("seq", first, ("text", rng.choice(SYMBOLS))), part(depth - 1, captured, True)
        if kind == "alt":
            return kind, part(depth - 1, captured, has_read), part(depth - 1, captured, has_read)
        inner = part(depth - 1, captured, has_read)
        captured.update([True] * (kind == "capture"))
        return kind, inner

    def body():
        captured = set()
        first = rng.choice(["capture", "declare"]), ("letters",)
        captured.update([True] * (first[0] == "capture"))
        return "alt", ("seq", first, part(3, captured, True)), ("declare", part(1, set(), False))

    return {"S": body(), "T": body()}


def spec_of(rules, unit="chars"):
    def written(node):
        kind, *parts = node
        inner = [written(it) if isinstance(it, tuple) else it for it in parts]
        forms = {"seq": "({} {})", "alt": "({} | {})", "star": "({})*", "text": '"{}"', "letters": "[ab]{{1,2}}"}
        forms |= {"capture": "capture(c, {})", "declare": "declare(s, {})", "scope": "scope(s, {})", "rule": "{}"}
        return (forms | {"copy": "copy(c)", "one_of": "one_of(s)"})[kind].format(*inner)

    return f"%output {unit}\n%start S\n" + "".join(f"{head} -> {written(body)}\n" for head, body in rules.items())


def derives(rules, text, passes=lambda rule, text: True):
    def ends(node, at, captured, names):
        """Each (position, capture, set of names) that the node can lead to."""
        kind, *parts = node
        if kind in ("text", "letters", "copy", "one_of"):
            letters = ["a", "b", "aa", "ab", "ba", "bb"]
            texts = {"text": parts, "letters": letters, "copy": [captured], "one_of": names}[kind]
            return {(at + len(it), captured, names) for it in texts if it is not None and text.startswith(it, at)}
        if kind == "alt":
            return ends(parts[0], at, captured, names) | ends(parts[1], at, captured, names)
        if kind == "seq":
            return {end for middle in ends(parts[0], at, captured, names) for end in ends(parts[1], *middle)}
        if kind == "star":
            reached = new = {(at, captured, names)}
            while new := {end for start in new for end in ends(parts[0], *start)} - reached:
                reached = reached | new
            return reached
        if kind == "rule":
            inner = ends(rules[parts[0]], at, None, names)
            return {(end, captured, after) for end, _, after in inner if passes(parts[0], text[at:end])}
        inner = ends(parts[0], at, captured, names)
        if kind == "capture":
            return {(end, text[at:end], after) for end, _, after in inner}
        if kind == "scope":
            return {(end, its, names) for end, its, _ in inner}
        return {(end, its, after | {text[at:end]}) for end, its, after in inner if text[at:end] not in after}

    return any(end == len(text) for end, _, _ in ends(("rule", "S"), 0, None, frozenset()))
