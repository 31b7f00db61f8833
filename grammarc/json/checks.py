"""The checks that come with a schema: the keywords that no grammar can state, and a Pydantic model's validators."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from grammarc.errors import InputError, RecoveryError
from grammarc.json.spans import spans
from grammarc.json.values import value_of
from grammarc.recovery.result import fixed
from grammarc.requirements.checks import Check
from grammarc.spec import tree

if TYPE_CHECKING:
    from grammarc.json.violations import SchemaChecker


def json_checks(spec: tree.Spec, model: Any) -> tuple[Check, ...]:
    checks = []
    if spec.checked_keywords:
        keywords = _Keywords(spec.origin.text)
        checks.append(Check(keywords, label=f"the keyword {spec.checked_keywords[0]}", mended=keywords.without_repeats))
    if model is not None:
        checks.append(Check(_Validators(model), is_implied=not has_validators(model), label="the model's validators"))
    return tuple(checks)


def has_validators(model: Any) -> bool:
    """Whether validating it runs code that is not Pydantic's own."""
    waiting = [getattr(model, "__pydantic_core_schema__", None) or getattr(model, "core_schema", None)]
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict):
            function = part.get("function") or part.get("discriminator")
            if callable(function) and not str(getattr(function, "__module__", "pydantic")).startswith(_LIBRARIES):
                return True
            waiting += [value for key, value in part.items() if key not in _NOT_VALIDATION]
        elif isinstance(part, list | tuple):
            waiting += part
    return False


_LIBRARIES = "pydantic", "functools"
_NOT_VALIDATION = "serialization", "metadata", "default"


class _Validators:
    def __init__(self, model: Any) -> None:
        self._model, self.__name__ = model, getattr(model, "__name__", "of the model")

    def __call__(self, text: str, record: object) -> bool | str:
        try:
            value_of(text, self._model)
        except RecoveryError as error:
            return str(error)
        return True


class _Keywords:
    """`jsonschema` judges the whole value again, since a keyword's verdict depends on the branch that it stands in."""

    __name__ = "of the schema"

    def __init__(self, schema: str) -> None:
        self._schema = schema

    @cached_property
    def _checker(self) -> SchemaChecker:
        from grammarc.json.violations import SchemaChecker  # slow to import

        return SchemaChecker(self._schema)

    def __call__(self, text: str, record: object) -> bool | str:
        from grammarc.json.wording import complaints

        try:
            return "; ".join(map(str, complaints(self._violations(text)))) or True
        except RecoveryError as error:
            return str(error)

    def without_repeats(self, text: str) -> str:
        """Without the first item that `uniqueItems` refuses."""
        from grammarc.json.fitting import without
        from grammarc.json.violations import first_repeat

        with suppress(RecoveryError):
            for violation in (it for it in self._violations(text) if it.validator == "uniqueItems"):
                repeat = spans(text)[0].find((*violation.absolute_path, first_repeat(violation.instance)))
                return fixed(text, without(text, [repeat]))
        return text

    def _violations(self, text: str) -> list[Any]:
        from grammarc.json.violations import exact

        try:
            return self._checker.all_violations(exact(text))
        except RecursionError:
            raise InputError("the output nests too deeply for its schema's keywords to be checked") from None
