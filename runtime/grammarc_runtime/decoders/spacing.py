"""Mending the whitespace of a text, where a model spaces its output otherwise than the spec does."""

from __future__ import annotations

from grammarc import Language, Prefix

MOST_PREFIXES = 64


def respaced(language: Language, text: str) -> str | None:
    """`text` with the fewest whitespace characters dropped, or spaces added beside punctuation, that make it valid.

    Where it has other faults too, it is mended up to the first of them, if each such change brings it nearer.
    One pass over the text, which keeps the cheapest way to each distinct prefix state.
    """
    ways: dict[Prefix, tuple[int, str]] = {language.prefix(): (0, "")}
    rest = ""
    for position, (before, character) in enumerate(zip(" " + text, text, strict=False)):
        options = [(0, character)]
        if character.isspace():
            options += [(1, ""), (1, " ")]
        elif not (before.isalnum() and character.isalnum()):
            options.append((1, " " + character))
        earlier, ways = sorted(ways.items(), key=lambda way: way[1][0])[:MOST_PREFIXES], {}
        for prefix, (cost, written) in earlier:
            for price, piece in options:
                after = prefix.extend(piece) if piece else prefix
                if after is not None and (after not in ways or cost + price < ways[after][0]):
                    ways[after] = (cost + price, written + piece)
        if not ways:
            ways, rest = dict(earlier), text[position:]
            break
    if valid := [way for prefix, way in ways.items() if prefix.valid and not rest]:
        return min(valid)[1]
    changes, written = min(ways.values())
    if changes and language.distance(written + rest) + changes <= language.distance(text):
        return written + rest
    return None
