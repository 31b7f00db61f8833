"""Write an output rule once, as a grammar; count the edits that an output is from it, and repair it."""

from grammarc.codegen import compiled_module
from grammarc.constraint import Constraint, compile, from_json_schema, from_regex, from_tools, load
from grammarc.diff import diff_html
from grammarc.errors import (
    EmptyLanguageError,
    GrammarcError,
    InexactWarning,
    InputError,
    LimitError,
    NoRepairError,
    RecoveryError,
    SpecError,
)
from grammarc.explanation.problem import Problem
from grammarc.language import Language
from grammarc.lattice.lattice import Lattice
from grammarc.limits import Limits
from grammarc.markers import Matching, Quote
from grammarc.matching.matcher import Matcher
from grammarc.matching.prefix import Prefix
from grammarc.output_type import Citation
from grammarc.recovery.result import Fix, Recovery
from grammarc.repair.result import Edit, Repair
from grammarc.reward import reward
from grammarc.units import join, split

__all__ = [
    "Citation",
    "Constraint",
    "Edit",
    "EmptyLanguageError",
    "Fix",
    "GrammarcError",
    "InexactWarning",
    "InputError",
    "Language",
    "Lattice",
    "LimitError",
    "Limits",
    "Matcher",
    "Matching",
    "NoRepairError",
    "Prefix",
    "Problem",
    "Quote",
    "Recovery",
    "RecoveryError",
    "Repair",
    "SpecError",
    "compile",
    "compiled_module",
    "diff_html",
    "from_json_schema",
    "from_regex",
    "from_tools",
    "join",
    "load",
    "reward",
    "split",
]
