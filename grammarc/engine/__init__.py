"""The hot loops, which are compiled when the package is built.

The files of this folder are the source, in the Python that `dialect.pyi` describes, and are never imported. What they
define is imported from here, out of the one extension module that `building.py` makes of them.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grammarc.engine.arrays import *
    from grammarc.engine.automata import *
    from grammarc.engine.backward import *
    from grammarc.engine.bands import *
    from grammarc.engine.closure import *
    from grammarc.engine.counters import *
    from grammarc.engine.endings import *
    from grammarc.engine.forests import *
    from grammarc.engine.machines import *
    from grammarc.engine.parses import *
    from grammarc.engine.paths import *
    from grammarc.engine.positions import *
    from grammarc.engine.states import *
    from grammarc.engine.subsets import *
    from grammarc.engine.suffixes import *
    from grammarc.engine.sums import *
    from grammarc.engine.sweep import *
    from grammarc.engine.sweep_chart import *
    from grammarc.engine.tries import *
    from grammarc.engine.walk import *
else:
    try:
        from grammarc.engine._compiled import *
    except ModuleNotFoundError as error:
        raise ImportError(
            "grammarc's engine is not built; in a checkout, run `make setup` or `pip install -e .`"
        ) from error
