"""Write an output rule once, as a grammar; count the edits that an output is from it, and repair it."""

from grammarc.constraint import Constraint, compile, from_json_schema, from_regex, load
from grammarc.diff import diff_html
from grammarc.errors import EmptyLanguageError, GrammarcError, InexactWarning, InputError, LimitError, SpecError
from grammarc.language import Language
from grammarc.limits import Limits
from grammarc.prefix import Prefix
from grammarc.repair import Edit, Repair
from grammarc.units import join, split

__all__ = [
    "Constraint",
    "Edit",
    "EmptyLanguageError",
    "GrammarcError",
    "InexactWarning",
    "InputError",
    "Language",
    "LimitError",
    "Limits",
    "Prefix",
    "Repair",
    "SpecError",
    "compile",
    "diff_html",
    "from_json_schema",
    "from_regex",
    "join",
    "load",
    "split",
]
