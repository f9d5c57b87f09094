"""The Python that runs an application."""

import os
import shutil
import sys
from pathlib import Path

from prompt_regress.errors import UserError

_IN_ENVIRONMENT = ("bin/python", "Scripts/python.exe", "python.exe")


def find_python(root: Path, configured: str | None) -> str:
    """Return the configured Python, or else that of the project's .venv, of the active environment, or ours."""
    if configured:
        found = str(root / configured) if (root / configured).is_file() else shutil.which(configured)
        if not found:
            raise UserError(f"python: there is no program {configured}", "Give its path from the project's folder.")
        return found
    environments = [
        root / ".venv",
        *(Path(os.environ[n]) for n in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(n)),
    ]
    # Not resolved: following the link would leave the virtual environment.
    candidates = (environment / name for environment in environments for name in _IN_ENVIRONMENT)
    return str(next((path for path in candidates if path.is_file()), sys.executable))
