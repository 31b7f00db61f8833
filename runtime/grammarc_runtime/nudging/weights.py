"""Which weights nudging may move: groups and name patterns, resolved to parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from torch import Tensor, nn

from grammarc import InputError
from grammarc_runtime.capabilities import GivesGradients


@dataclass(frozen=True)
class Slot:
    """One use of a parameter. A tied parameter has several, and only the chosen ones move."""

    layer: nn.Module
    attribute: str

    @property
    def parameter(self) -> Tensor:
        parameter: Tensor = getattr(self.layer, self.attribute)
        return parameter

    @property
    def shape(self) -> Sequence[int]:
        """That of the numbers which it stands for. A quantised matrix may be packed into another."""
        is_matrix = isinstance(self.layer, nn.Linear) and self.attribute == "weight"
        return (self.layer.out_features, self.layer.in_features) if is_matrix else self.parameter.shape  # type: ignore[return-value]


def select_weights(model: GivesGradients, weights: str | Sequence[str]) -> tuple[list[Slot], bool]:
    """The slots that `weights` names, and whether examples that nudge them can share a batch.

    They can when each choice reaches some of the model's batched layers; its other matches (norms) then stay put.
    """
    choices = weights.split(",") if isinstance(weights, str) else weights
    if not isinstance(choices, Sequence) or not choices or not all(isinstance(choice, str) for choice in choices):
        raise InputError(f"weights must be a group, a name pattern or a list of them, not {weights!r}")
    layers = set(model.batched_layers())
    slots = {
        f"{path}.{attribute}".removeprefix("."): Slot(layer, attribute)
        for path, layer in model.module.named_modules(remove_duplicate=False)
        for attribute, parameter in layer.named_parameters(recurse=False)
        if parameter.is_floating_point() or layer in layers  # a change to a layer's output needs no float weights
    }
    matches = [_matches(model, choice.strip(), slots) for choice in choices]
    batched = [[slot for slot in match if slot.layer in layers] for match in matches]
    shared = all(batched)
    chosen = {
        slot
        for match in (batched if shared else matches)
        for slot in match
        if shared or slot.parameter.is_floating_point()
    }
    return [slot for slot in dict.fromkeys(slots.values()) if slot in chosen], shared


def _matches(model: GivesGradients, choice: str, slots: dict[str, Slot]) -> list[Slot]:
    groups = {"all": ["*"], **model.groups()}
    patterns = groups.get(choice, [choice, f"{choice}.*", f"*.{choice}", f"*.{choice}.*"])
    found = [slot for name, slot in slots.items() if any(fnmatchcase(name, pattern) for pattern in patterns)]
    if found or choice == "all":  # a model with no weights has nothing to nudge, and the other methods still serve
        return found
    usable = [
        group for group, own in groups.items() if any(fnmatchcase(name, pattern) for name in slots for pattern in own)
    ]
    names = list(slots)
    raise InputError(
        f"weights={choice!r} matches no parameter of this model; its groups are {', '.join(usable) or 'empty'}, "
        f"and its parameters have names such as {', '.join(names[:: max(1, len(names) // 3)][:3]) or '(none)'}"
    )
