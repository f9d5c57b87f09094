"""From a project's cases and sides to checked results."""

from prompt_regress.runner.runner import Runner

__all__ = ["Runner"]
