"""JavaScript and TypeScript, read without running them: `tokens` lexes, and `literals` and `constants` build on it."""

SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")


def may_have_jsx(file: str) -> bool:
    """Tell whether `<a>` opens an element. In plain TypeScript it is a cast."""
    return not file.lower().endswith((".ts", ".mts", ".cts"))
