"""Ctrl-C before the command has loaded."""

import sys

INTERRUPTING = """
import runpy, sys

class Finder:
    def find_spec(name, *_):
        if name == "prompt_regress.errors":
            raise KeyboardInterrupt

sys.meta_path.insert(0, Finder)
runpy.run_module("prompt_regress", run_name="__main__")
"""


def test_ctrl_c_during_the_first_imports(project):
    assert project.call(sys.executable, "-c", INTERRUPTING, "run").expect(130).text == ""
