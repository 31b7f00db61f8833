"""What an output must meet. A language is the product of a list of requirements; `protocol.py` says what one is.

Every file in this folder is imported, so a new built-in requirement needs nothing but its own file.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
