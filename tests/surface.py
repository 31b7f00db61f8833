"""Lists what programs can rely on: public names, their members and parameters, and the command's flags.

`python tests/surface.py > tests/fixtures/surface_VERSION.json` records a release.
"""

import dataclasses
import dis
import importlib
import inspect
import json

import typer.main

MODULES = ["grammarc", "grammarc.cli", "grammarc_runtime"]
MODULES += [f"grammarc_runtime.{name}" for name in ("compare", "energy", "losses", "seq2seq")]
# Users receive these and never make them, so their constructors are internal.
ONLY_RETURNED = {"Constraint", "Language", "Lattice", "Prefix", "Comparison", "EnergyTagger", "Epoch"}
PROTOCOL_METHODS = {"__call__", "__len__", "__iter__", "__getitem__"}


def parameters(function):
    return [
        {"name": it.name, "kind": it.kind.name} | ({} if it.default is it.empty else {"default": shown(it.default)})
        for it in inspect.signature(function).parameters.values()
    ]


def shown(default):
    return default.__name__ if inspect.isfunction(default) else repr(default)


def member_names(cls):
    """Methods, properties, fields and attributes set by `__init__`, where our own classes define them."""
    names = {field.name for field in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else set()
    for owner in cls.__mro__:
        if owner.__module__.startswith("grammarc"):
            names |= {*vars(owner), *inspect.get_annotations(owner)}
            if inspect.isfunction(init := vars(owner).get("__init__")):
                names |= {step.argval for step in dis.get_instructions(init) if step.opname == "STORE_ATTR"}
    return sorted(name for name in names if not name.startswith("_") or name in PROTOCOL_METHODS)


def describe_class(path, cls):
    bases = [base.__name__ for base in cls.__mro__[1:] if base.__module__ == "builtins" or base.__name__ in exported()]
    yield path, {"bases": bases}
    if cls.__name__ not in ONLY_RETURNED and any(map(inspect.isfunction, (cls.__init__, cls.__new__))):
        yield f"{path}()", {"parameters": parameters(cls)}
    for name in member_names(cls):
        member = getattr(cls, name, None)
        yield f"{path}.{name}", {"parameters": parameters(member)} if is_function(member) else {}


def is_function(value):
    return callable(value) and not inspect.isclass(value)


def exported():
    return {"Module", *(name for module in MODULES for name in importlib.import_module(module).__all__)}


def python_names():
    errors = importlib.import_module("grammarc.errors")  # tracebacks and pickles spell out this path
    yield from ((f"grammarc.errors.{name}", {}) for name in sorted(exported()) if hasattr(errors, name))
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            if inspect.isclass(value):
                yield from describe_class(path, value)
            elif is_function(value):
                yield path, {"parameters": parameters(value)}
            else:
                yield path, {"items": list(value)}


def command_line(path, command):
    arguments = [it for it in command.params if it.param_type_name == "argument"]
    yield f"$ {path}", {"parameters": [describe_argument(it) for it in arguments]}
    for option in command.params:
        if option.param_type_name == "option":
            facts = {"required": option.required, "default": repr(option.default), "repeats": option.multiple}
            yield from ((f"$ {path} {flag}", facts | {"takes_value": not option.is_flag}) for flag in option.opts)
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_line(f"{path} {name}", inner)


def describe_argument(argument):
    return {"name": argument.name, "kind": "POSITIONAL_ONLY"} | ({} if argument.required else {"default": "None"})


def surface():
    from grammarc.cli.app import app

    return dict([*python_names(), *command_line("grammarc", typer.main.get_command(app))])


if __name__ == "__main__":
    print("{\n" + ",\n".join(f"{json.dumps(path)}: {json.dumps(facts)}" for path, facts in surface().items()) + "\n}")
