"""Arguments in, exit code out. The only package that prints."""

import gc

gc.set_threshold(100_000)  # loading and running build many small objects and almost no cycles


def main(argv: list[str] | None = None) -> int:
    try:
        from prompt_regress.cli import dispatch  # here, since Ctrl-C may come while it loads

        return dispatch.main(argv)
    except KeyboardInterrupt:
        return 130  # as `dispatch` does from then on
