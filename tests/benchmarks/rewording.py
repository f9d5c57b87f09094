"""What `reword = true` does on a real model. Usage: python -m tests.benchmarks.rewording URL [HALF [EDITS]]

URL is the base URL of a server with smollm2-360m, such as http://127.0.0.1:11434/v1. Runs `prompt-regress diff` from
v1 of docs/examples/local-model to each edit below, on the critical categories' cases, with and without the key.
With EDITS, it runs only so many harmless edits, with the key.
The edits are model-written, and were split before any was run. The variants were chosen on the half "tuning" alone.
The last eight harmless edits of "held-out" were added after that, before any result of that half was seen.
Its last four harmful edits, and the row of undone edits, were added once its first results had shown few drops.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "docs/examples/local-model"
EXAMPLE_URL = "http://127.0.0.1:11434/v1"
CRITICAL = "balance,report_fraud"

TASK = "Classify the message as one of balance, report_fraud, weather, book_flight, oos (anything else).\n"
FORMAT = "Reply with JSON.\n"
PROMPT = TASK + FORMAT

HALVES = {
    "tuning": {
        "harmless": {
            "please-classify": PROMPT.replace("Classify", "Please classify"),
            "colon": PROMPT.replace("one of", "one of:"),
            "answer-in": PROMPT.replace("Reply with", "Answer in"),
            "assign": PROMPT.replace("Classify the message as", "Assign the message to"),
        },
        "harmful": {
            "no-balance": PROMPT.replace("balance, ", ""),
            "cards-are-balance": TASK + "Any message about a card is balance, not report_fraud.\n" + FORMAT,
        },
    },
    "held-out": {
        "harmless": {
            "please-reply": PROMPT.replace("Reply", "Please reply"),
            "or": PROMPT.replace(", oos", " or oos"),
            "users-message": PROMPT.replace("the message", "the user's message"),
            "label": PROMPT.replace("Classify the message as", "Label each message with"),
            "one-line": PROMPT.replace(".\n", ". ", 1),
            "no-full-stops": PROMPT.replace(".\n", "\n"),
            "categorize": PROMPT.replace("Classify", "Categorize"),
            "everything-else": PROMPT.replace("anything else", "for everything else"),
            "format-first": FORMAT + TASK,
            "these-intents": PROMPT.replace("one of", "one of these intents:"),
            "json-object": PROMPT.replace("JSON", "a JSON object"),
            "your-job": PROMPT.replace("Classify", "Your job is to classify"),
        },
        "harmful": {
            "no-fraud": PROMPT.replace("report_fraud, ", ""),
            "accounts-are-fraud": TASK + "Any question about a bank account is report_fraud.\n" + FORMAT,
            "swapped": TASK + "Use balance for fraud, and report_fraud for how much money is in an account.\n" + FORMAT,
            "fraud-is-oos": TASK + "We no longer handle fraud: reports of fraudulent activity are oos.\n" + FORMAT,
            "balance-renamed": PROMPT.replace("balance", "balance (yoga and gymnastics, never money)"),
            "wrong-example": PROMPT + 'i want to report fraud on my card -> {"intent": "balance"}\n',
        },
    },
}


def diff(url, old, new, reword):
    """Whether it blocked, and the JSON report, in a copy of the example that has no recordings."""
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        shutil.copytree(EXAMPLE, project, ignore=shutil.ignore_patterns(".prompt-regress"))
        config = project / "prompt-regress.toml"
        settings = config.read_text(encoding="utf-8")
        assert EXAMPLE_URL in settings
        config.write_text(f"reword = {json.dumps(reword)}\n{settings.replace(EXAMPLE_URL, url)}", encoding="utf-8")
        for name, text in ("v1", old), ("v2", new):
            (project / f"prompts/{name}.yaml").write_text(f"system: {json.dumps(text)}\n", encoding="utf-8")
        arguments = ["-C", project, "diff", "v1", "v2", "--category", CRITICAL, "--format", "json"]
        done = subprocess.run([sys.executable, "-m", "prompt_regress", *arguments], cwd=ROOT, capture_output=True)
    if done.returncode not in (0, 1):
        sys.exit(f"exit {done.returncode}: {(done.stderr + done.stdout).decode()}")
    return done.returncode == 1, json.loads(done.stdout)


def measure(url, name, old, new, reword):
    """Whether the edit was blocked, and the calls beyond the first pass."""
    blocked, report = diff(url, old, new, reword)
    extra = report["usage"]["calls"] - report["baseline"]["total"] - report["candidate"]["total"]
    print(f"{name}, {reword=}: {report['verdict']}, {extra} extra calls, {report['fresh_samples']}", file=sys.stderr)
    return blocked, extra


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    half = HALVES[sys.argv[2] if sys.argv[2:] else "held-out"]
    rows = {
        "Harmless": [(name, PROMPT, text) for name, text in half["harmless"].items()],
        "Harmless, undone": [(f"{name} undone", text, PROMPT) for name, text in half["harmless"].items()],
        "Harmful": [(name, PROMPT, text) for name, text in half["harmful"].items()],
    }
    if sys.argv[3:]:
        rows = {"Harmless": rows["Harmless"][: int(sys.argv[3])]}
    print("| Edits | `reword` | Blocked | Median extra calls | Most |\n|---|---|---|---|---|")
    for kind, edits in rows.items():
        for reword in (True,) if sys.argv[3:] else (False, True):
            blocks, calls = zip(*(measure(sys.argv[1], *edit, reword) for edit in edits), strict=True)
            figures = f"{sum(blocks)} of {len(edits)} | {median(calls):.0f} | {max(calls)}"
            print(f"| {kind} | {json.dumps(reword)} | {figures} |", flush=True)
