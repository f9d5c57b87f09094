"""Each Python of the application loads this as it starts, so that only installed packages use bytecode.

Bytecode misses an edit that keeps a file's size and second, and it litters the work tree. But without any, a new
virtual environment would be compiled again at every start. PYTHONDONTWRITEBYTECODE is set, and is lifted here.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import SourceFileLoader
from typing import Any

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_get_cached_code = SourceFileLoader.get_code


def _get_code(loader: SourceFileLoader, name: str) -> Any:
    path = loader.get_filename(name)
    if not (path.startswith(_STANDARD_LIBRARY) or {"site-packages", "dist-packages"} & set(path.split(os.sep))):
        return loader.source_to_code(loader.get_data(path), path)
    sys.dont_write_bytecode = False
    try:
        return _get_cached_code(loader, name)
    finally:
        sys.dont_write_bytecode = True


def _load_the_hidden_one() -> None:
    """Load the environment's own sitecustomize, which this file stands in front of."""
    sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = ours


if __name__ == "sitecustomize":
    setattr(SourceFileLoader, "get_code", _get_code)  # noqa: B010
    _load_the_hidden_one()
