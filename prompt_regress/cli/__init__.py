"""Arguments in, exit code out. The only package that prints."""

import gc

gc.set_threshold(100_000)  # loading and running build many small objects and almost no cycles

from prompt_regress.cli.dispatch import COMMANDS, main  # noqa: E402

__all__ = ["COMMANDS", "main"]
