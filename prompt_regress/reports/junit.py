"""JUnit XML for CI. It has a failure or an error exactly when the exit code is not 0.

A failing case that does not block is given as skipped, with its reason: never as passed.
"""

import re
from xml.etree import ElementTree as xml

from prompt_regress.gate.comparison import Comparison
from prompt_regress.reports import figures, sentences
from prompt_regress.reports.suite import SuiteReport

_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def render(report: SuiteReport) -> str:
    root = xml.Element("testsuites", name="prompt-regress")
    root.extend([_suite(report, comparison) for comparison in report.comparisons])
    for element in (root, *root):
        for attribute, tag in (
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped", "skipped"),
        ):
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    xml.indent(root)
    text = _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], xml.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _suite(report: SuiteReport, comparison: Comparison) -> xml.Element:
    label = comparison.candidate.side.label
    suite = xml.Element("testsuite", name=sentences.pairing(comparison))

    def add(group: str, name: str, tag: str, message: str, details: list[str]) -> None:
        case = xml.SubElement(suite, "testcase", classname=f"{label}.{group}", name=name)
        if tag:
            xml.SubElement(case, tag, message=message).text = "\n".join(details)

    summary = f"{figures.title(comparison.verdict)}: {sentences.reason(comparison)}"
    tag = (
        "failure"
        if comparison.blocked
        else {"unverified": "error", "not_compared": "skipped"}.get(comparison.verdict, "")
    )
    add("gate", "verdict", tag, summary, [str(sentences.gap_advice(report, gap)) for gap in comparison.gaps])

    broken, blocked = set(comparison.broken), comparison.blocked
    for outcome in map(report.shown, comparison.candidate.outcomes.values()):
        id = outcome.case.id
        failures = [f"{failure.check}: {failure.message}" for failure in outcome.failures]
        if outcome.status != "fail":
            tag, message = "error" if outcome.status == "error" else "", "could not be checked"
        elif id in broken:
            tag, message = ("failure", "passed before") if blocked else ("skipped", "passed before, but does not block")
        else:
            tag, message = "skipped", "fails, but has not passed before"
        add(outcome.case.category, id, tag, "; ".join([message, *failures[:1]]), [outcome.case.query, *failures])
    for case in report.selection.skipped:
        add(case.category, case.id, "skipped", case.skip, [])
    xml.SubElement(suite, "system-out").text = "\n".join(
        [summary, sentences.scope(report), *sentences.overruled(report), *sentences.since(report)]
    )
    return suite
