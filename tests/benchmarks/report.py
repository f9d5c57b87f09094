"""An HTML report of 10,000 cases in Chromium. Usage: python -m tests.benchmarks.report"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.benchmarks.measure import TOOL, golden_yaml, process

SIMULATOR = (
    "simulate = lambda r: dict(intent='negation_check', confidence=r.system, query_type=1, rewritten_query=r.query)"
)
# Until the frame after the change has been drawn.
TIMED = """async ([id, value]) => {
  const start = performance.now(), control = document.getElementById(id);
  control.value = value;
  control.dispatchEvent(new Event("input"));
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return performance.now() - start;
}"""

with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
    folder = Path(temporary)
    files = {"golden/a.yaml": "".join(golden_yaml(10_000)), "simulators/default.py": SIMULATOR}
    for path, content in (files | {"prompts/v1.txt": "one", "prompts/v2.txt": "two"}).items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(content, encoding="utf-8")
    process([*TOOL, "diff", "v1", "v2", "-o", "report.html"], folder)
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
    page.goto((folder / "report.html").as_uri())
    opened = page.evaluate("performance.getEntriesByType('navigation')[0].duration")
    filtered, searched = (page.evaluate(TIMED, change) for change in (["category", "3"], ["search", "number 99"]))
    megabytes = (folder / "report.html").stat().st_size / 1e6
    print(f"{megabytes:.1f} MB: opens in {opened:.0f} ms, filters in {filtered:.0f} ms, searches in {searched:.0f} ms")
