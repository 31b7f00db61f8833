"""Compiles the engine, as Hatch's build hook or by `python -P grammarc/engine/building.py [checked | sanitized]`.

The engine's files are joined into one module in Cython's pure-Python mode, since Cython writes a function into its
callers only within one module. `dialect.pyi` describes what they may use. A *checked* build checks every index, and a
*sanitized* one also has AddressSanitizer and UndefinedBehaviorSanitizer.
"""

from __future__ import annotations

import ast
import graphlib
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from Cython.Build import cythonize
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension

FOLDER, PACKAGE = Path(__file__).resolve().parent, "grammarc.engine"
_PREAMBLE = """
import cython
from cython.cimports.containers import Grid, Numbering, Rows, View, copied, grid, guarded, interrupt, view
from cython.cimports.libc.math import INFINITY, exp, log
"""
_DIRECTIVES = {"language_level": 3, "infer_types": True, "cdivision": True, "auto_pickle": False, "binding": False}
_TYPES = {"int": "longlong", "int32": "int", "int16": "short", "byte": "uchar", "bool": "bint", "float": "double"}
_DECORATORS = {
    "step": ["cython.cfunc", "cython.inline", "cython.nogil", "cython.exceptval(check=False)"],
    "compiled": ["cython.final", "cython.no_gc", "cython.cclass"],
}
_GENERICS = {"View", "Grid", "Rows", "Numbering", "view", "grid"}
_CHECKED = ["-DGRAMMARC_CHECKED"]
_FLAGS = {"plain": [], "checked": _CHECKED, "sanitized": [*_CHECKED, "-g", "-O1", "-fsanitize=address,undefined"]}


def _expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _is(node: ast.FunctionDef | ast.ClassDef, decorator: str) -> bool:
    return decorator in map(ast.unparse, node.decorator_list)


class _CTypes(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return _expression(f"cython.{_TYPES[node.id]}") if node.id in _TYPES else node


def _c_type(annotation: str) -> Any:
    """A step that gives nothing gives 0, so that `guarded` has a value to take."""
    return _CTypes().visit(_expression(annotation.replace("None", "int")))


def _typed(annotation: str, value: str) -> ast.expr:
    """Cython does not infer the type of a comparison, a large number, or a call of a template."""
    return _expression(f"cython.cast({ast.unparse(_c_type(annotation))}, {value})")


class _Translator(ast.NodeTransformer):
    """Takes the files in turn, each after those that it imports."""

    def __init__(self, steps: dict[str, str]) -> None:
        """`steps` has the type that each one returns."""
        self.steps, self.in_step = steps, False
        self.classes: set[str] = set()
        self.constants: dict[str, Any] = {}
        self.records: dict[str, dict[str, ast.expr | None]] = {}  # each field's default

    def translate(self, module: ast.Module) -> str:
        for statement in module.body:
            if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]).isupper():
                exec(ast.unparse(statement), {}, self.constants)
        return ast.unparse(ast.fix_missing_locations(self.visit(module))) + "\n"

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt | None:
        return None if (node.module or "").startswith(PACKAGE) else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if isinstance(node.ctx, ast.Load) and node.id in self.constants:
            value = self.constants[node.id]
            return _typed("int", str(value)) if value >= 1 << 31 else _expression(str(value))
        return _expression("cython.nogil") if node.id == "nogil" else node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        return _CTypes().visit(node) if ast.unparse(node.value) in _GENERICS else self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.annotation = _CTypes().visit(node.annotation)
        return self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        name, fields = node.name, {ast.unparse(it.target): it for it in node.body if isinstance(it, ast.AnnAssign)}
        is_record = _is(node, "record")
        self.generic_visit(node)
        if is_record:
            self.records[name] = {field: line.value for field, line in fields.items()}
            types = ", ".join(f"{field}={ast.unparse(line.annotation)}" for field, line in fields.items())
            return ast.parse(f"{name} = cython.struct({types})").body[0]
        for field, line in fields.items():
            if not field.startswith("_") and (kind := ast.unparse(line.annotation)).startswith("cython."):
                declared = f"{field} = cython.declare({kind}, visibility='readonly')"
                node.body[node.body.index(line)] = ast.parse(declared).body[0]
        node.decorator_list = list(map(_expression, _DECORATORS["compiled"]))
        self.classes.add(name)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.in_step = _is(node, "step")
        for argument in node.args.args:
            kind = argument.annotation and ast.unparse(argument.annotation)
            is_unchecked = self.in_step and kind in self.classes  # else Cython tests it against None at each call
            argument.annotation = kind and _CTypes().visit(_expression(f"{kind} | None" if is_unchecked else kind))  # type: ignore[assignment]
        if self.in_step:
            node.returns = _c_type(self.steps[node.name])
            node.decorator_list = list(map(_expression, _DECORATORS["step"]))
        else:
            node.returns = None
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> Any:
        assert len(node.targets) == 1, f"Cython may evaluate the value twice in `{ast.unparse(node)}`"
        self.generic_visit(node)
        if isinstance(node.targets[0], ast.Subscript) and isinstance(node.value, ast.IfExp | ast.BoolOp):
            chosen = f"chosen_at_{node.lineno}"  # Cython would keep a reference to a value that is gone
            return ast.parse(f"{chosen} = {ast.unparse(node.value)}; {ast.unparse(node.targets[0])} = {chosen}").body
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        return _typed("bool", ast.unparse(node)) if self.in_step else node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        return ast.Return(ast.Constant(0)) if self.in_step and node.value is None else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        name = ast.unparse(node.func)
        if name in self.records:
            defaults = self.records[name]
            given = defaults | dict(zip(defaults, node.args, strict=False)) | {it.arg: it.value for it in node.keywords}
            return ast.Call(node.func, list(given.values()), [])  # type: ignore[arg-type]
        if name in self.steps and not self.in_step:  # this turns a C++ exception into a Python one
            return _typed(self.steps[name], f"guarded({ast.unparse(node)})")
        if name.startswith(("view[", "grid[")):
            return _typed(name[0].upper() + name[1:], ast.unparse(node))
        return node


def joined_source() -> str:
    """The whole engine as one module of Cython's."""
    files = {path.stem: path for path in sorted(FOLDER.glob("*.py")) if path.stem not in ("__init__", "building")}
    modules = {name: ast.parse(path.read_text(encoding="utf-8"), path) for name, path in files.items()}
    imports = {
        name: [it.module.rpartition(".")[2] for it in module.body if isinstance(it, ast.ImportFrom) and it.module]
        for name, module in modules.items()
    }
    defined = [
        it for module in modules.values() for it in module.body if isinstance(it, ast.FunctionDef | ast.ClassDef)
    ]
    twice = [name for name, count in Counter(it.name for it in defined).items() if count > 1]
    assert not twice, f"two files of the engine define {twice}"
    functions = (it for it in defined if isinstance(it, ast.FunctionDef))
    translator = _Translator({it.name: ast.unparse(it.returns) for it in functions if it.returns and _is(it, "step")})
    in_order = (name for name in graphlib.TopologicalSorter(imports).static_order() if name in modules)
    return _PREAMBLE + "".join(translator.translate(modules[name]) for name in in_order)


def build(kind: str, work: Path) -> Path:
    """Compiles the engine in the folder `work`, and returns the extension module, which it puts beside this file."""
    source = work / "_compiled.py"
    source.write_text(joined_source(), encoding="utf-8")
    flags = ["/std:c++17"] if sys.platform == "win32" else ["-std=c++17", "-O3", "-g0", "-fno-wrapv", "-w"]
    extension = Extension(
        f"{PACKAGE}._compiled",
        [str(source)],
        include_dirs=[str(FOLDER)],
        language="c++",
        extra_compile_args=flags + _FLAGS[kind],
        extra_link_args=[flag for flag in _FLAGS[kind] if flag.startswith("-fsanitize")],
    )
    modules = cythonize([extension], include_path=[str(FOLDER)], compiler_directives=_DIRECTIVES, quiet=True)
    generated = Path(modules[0].sources[0]).read_text(encoding="utf-8")
    assert not re.search(r"FakeReference<.*> __pyx_t", generated), "give a conditional value a variable of its own"
    command: Any = Distribution({"ext_modules": modules}).get_command_obj("build_ext")
    command.build_lib = command.build_temp = str(work)
    command.ensure_finalized()
    command.run()
    built = Path(command.get_ext_fullpath(extension.name))
    (FOLDER / built.name).unlink(missing_ok=True)  # a process that has it loaded keeps the old file
    (FOLDER / built.name).write_bytes(built.read_bytes())
    return FOLDER / built.name


class EngineHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        with tempfile.TemporaryDirectory() as work:
            build_data["artifacts"].append(build("plain", Path(work)).relative_to(FOLDER.parents[1]).as_posix())
        build_data.update(pure_python=False, infer_tag=True)


if __name__ == "__main__":
    (kept := FOLDER.parents[1] / "build").mkdir(exist_ok=True)  # Cython's messages name lines of the joined source
    build(sys.argv[1] if len(sys.argv) > 1 else "plain", kept)
