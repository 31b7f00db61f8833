"""How good predicted tags are: entity F1 for BIO tags, accuracy for any others."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from grammarc_runtime.energy.batches import Sentence


def metric_for(tags: Iterable[str]) -> str:
    """ "F1" when the tags are O, B-… and I-…, else "accuracy"."""
    marked = set(tags) - {"O"}
    return "F1" if marked and all(tag.startswith(("B-", "I-")) for tag in marked) else "accuracy"


def score(metric: str, predicted: Sequence[Sentence], gold: Sequence[Sentence]) -> float:
    """In percent."""
    if metric == "F1":
        found, wanted = _entities(predicted), _entities(gold)
        return 200 * len(found & wanted) / (len(found) + len(wanted)) if found or wanted else 100.0
    right = [a == b for ours, theirs in zip(predicted, gold, strict=True) for a, b in zip(ours, theirs, strict=True)]
    return 100 * sum(right) / len(right)


def _entities(sentences: Sequence[Sentence]) -> set[tuple[int, int, int, str]]:
    """(sentence, start, end, type). As in the CoNLL evaluation, an I- that continues nothing starts an entity."""
    entities = set()
    for number, tags in enumerate(sentences):
        start, kind = 0, None
        for position, tag in enumerate([*tags, "O"]):
            if kind is not None and tag == f"I-{kind}":
                continue
            if kind is not None:
                entities.add((number, start, position, kind))
            start, kind = position, None if tag == "O" else tag[2:]
    return entities
