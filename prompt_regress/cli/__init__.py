"""Arguments in, exit code out. The only package that prints."""

from prompt_regress.cli.dispatch import COMMANDS, main

__all__ = ["COMMANDS", "main"]
