"""A program written against a release keeps working: the public surface may grow, and nothing in it may change."""

import json
from pathlib import Path

import pytest

from tests.surface import parameters, surface

RELEASES = sorted((Path(__file__).parent / "fixtures").glob("surface_*.json"))
IN_THE_CHANGELOG = ["$ grammarc compare --max-length", "$ grammarc run --max-length", "grammarc_runtime.enforce"]
"""What has changed on purpose, each with its upgrade step in CHANGELOG.md."""


def calls_still_work(old, new):
    """Every old parameter is as it was, positional ones in their places, and the added ones are optional."""

    def positional(signature):
        return [it for it in signature if it["kind"].startswith("POSITIONAL")]

    added = [it for it in new if it not in old]
    return (
        all(it in new for it in old)
        and positional(new)[: len(positional(old))] == positional(old)
        and all("default" in it or it["kind"].startswith("VAR") for it in added)
    )


def kept(fact, old, new):
    if fact == "parameters":
        return new is not None and calls_still_work(old, new)
    return set(old) <= set(new or ()) if fact in ("bases", "items") else old == new


def changes(released, current):
    found = [f"{path} is gone" for path in released if path not in current]
    for path in released.keys() & current.keys():
        for fact, old in released[path].items():
            if not kept(fact, old, new := current[path].get(fact)):
                found.append(f"{path}: {fact} was {old}, and is {new}")
    needed = [path for path in current.keys() - released.keys() if current[path].get("required")]
    return found + [f"{path} is new and required" for path in needed if path.rpartition(" ")[0] in released]


def test_all_that_was_released_is_kept():
    assert RELEASES
    current = surface()
    found = [change for path in RELEASES for change in changes(json.loads(path.read_text()), current)]
    assert sorted(change.partition(":")[0] for change in found) == sorted(IN_THE_CHANGELOG)


@pytest.mark.parametrize(
    ("function", "compatible"),
    [
        (lambda a, b=1, *, c=2: 0, True),
        (lambda a, b=1, d=3, *, e=4, c=2, **more: 0, True),
        (lambda a, b=1: 0, False),
        (lambda x, b=1, *, c=2: 0, False),
        (lambda a, b=2, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, d=3, b=1, *, c=2: 0, False),
        (lambda a, b=1, *, c=2, d: 0, False),
    ],
)
def test_only_additions_to_a_signature_pass(function, compatible):
    released = {"f": {"parameters": parameters(lambda a, b=1, *, c=2: 0)}}
    assert (changes(released, {"f": {"parameters": parameters(function)}}) == []) == compatible


def test_a_lost_name_a_changed_flag_and_a_newly_required_one_fail():
    released = {"f": {}, "$ run": {}, "$ run --beams": {"default": "1"}}
    assert changes(released, released | {"g": {}, "$ new --model": {"required": True}}) == []
    assert changes(released, {"$ run": {}, "$ run --beams": {"default": "2"}, "$ run --key": {"required": True}}) == [
        "f is gone",
        "$ run --beams: default was 1, and is 2",
        "$ run --key is new and required",
    ]
