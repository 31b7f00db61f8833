"""Write an output rule once, as a grammar; count the edits that an output is from it, and repair it."""

from grammarc.errors import EmptyLanguageError, GrammarcError, InexactWarning, InputError, LimitError, SpecError
from grammarc.limits import Limits

__all__ = ["EmptyLanguageError", "GrammarcError", "InexactWarning", "InputError", "LimitError", "Limits", "SpecError"]
