import pytest

from prompt_regress.formats.passages import passages
from prompt_regress.gate.unsent import edits

TEXT = "Answer the question in a few words"


@pytest.mark.parametrize(
    ("path", "source", "is_prompt"),
    [
        ("a.ts", "const systemPrompt = `TEXT, ${name}`;", True),
        ("a.ts", "send([{ role: 'user', content: 'TEXT' }]);", True),
        ("a.ts", "// prompt: TEXT\nconsole.log('TEXT'); throw new Error('TEXT');", False),
        ("prompts/Box.tsx", "const box = <p title='TEXT'>TEXT</p>;", False),
        ("a.py", "@tool\ndef f():\n    'TEXT'", True),
        ("a.py", "def prompt():\n    'TEXT'\n    raise ValueError('TEXT')", False),
        ("a.py", "key = getpass(prompt='TEXT')\nEMAIL_TEMPLATE = 'TEXT'", False),
        ("promptly/a.py", "GREETING = 'TEXT'", False),
        ("../shared/a.py", "PROMPT = 'TEXT'", True),
        ("tests/a.py", "PROMPT = 'TEXT'", False),
        ("agent.yaml", "format_error_template: TEXT", True),
        ("prompts/README.md", "TEXT", False),
        ("AGENTS.md", "TEXT", False),
        ("a.py", "PROMPT = 'TEXT", False),
    ],
)
def test_what_is_taken_for_a_prompt(path, source, is_prompt):
    assert any(one.kind == "prompt" for one in passages(path, source.replace("TEXT", TEXT))) == is_prompt


def test_a_text_that_is_moved_renamed_and_wrapped_anew_is_not_edited():
    old = passages("a.py", 'PROMPT = "Answer the question\\nin a few words"')
    assert not edits(old, passages("b.py", f'SHORT_PROMPT = "{TEXT}"'))
