"""Stop a prompt edit that looks better on average but breaks the queries that matter.

docs/library.md describes `run`, `diff` and their `Report`.
"""

from prompt_regress.version import __version__ as __version__

TYPE_CHECKING = False  # importing `typing` takes a while, and nothing catches Ctrl-C yet
if TYPE_CHECKING:
    from prompt_regress.errors import UserError
    from prompt_regress.library import diff, run
    from prompt_regress.reports import Report
else:

    def __getattr__(name):
        """The library is loaded on first use, so that the command loads only what it needs."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name == "UserError":
            from prompt_regress.errors import UserError

            return UserError
        from prompt_regress import library

        return getattr(library, name)


__all__ = ["Report", "UserError", "diff", "run"]
