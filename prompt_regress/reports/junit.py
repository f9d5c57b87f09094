"""JUnit XML for CI. It has a failure or an error exactly when the exit code is not 0.

A failing case that does not block is given as skipped, with its reason: never as passed.
"""

import re
from typing import TYPE_CHECKING
from xml.etree import ElementTree as xml

from prompt_regress.formats.amounts import listed
from prompt_regress.gate.comparison import Comparison
from prompt_regress.reports import figures, naming, next_steps, remarks, sentences
from prompt_regress.reports.suite import SuiteReport

if TYPE_CHECKING:
    from prompt_regress.reports.overview import Overview

_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def render(report: SuiteReport) -> str:
    return _document([_suite(report, comparison) for comparison in report.comparisons])


def render_overview(overview: "Overview") -> str:
    elements = []
    for line in overview.lines:
        if line.report:
            elements += [_suite(line.report, comparison, line.name) for comparison in line.report.comparisons]
        else:
            elements.append(_verdict_alone(line.name, "skipped", line.reason))
    if overview.warnings:
        elements.append(_verdict_alone("project", "error" if overview.gaps else "skipped", " ".join(overview.warnings)))
    return _document(elements)


def _verdict_alone(name: str, tag: str, message: str) -> xml.Element:
    suite = xml.Element("testsuite", name=name)
    case = xml.SubElement(suite, "testcase", classname=f"{name}.gate", name="verdict")
    xml.SubElement(case, tag, message=message).text = message
    return suite


def _document(suites: list[xml.Element]) -> str:
    root = xml.Element("testsuites", name="prompt-regress")
    root.extend(suites)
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


def _suite(report: SuiteReport, comparison: Comparison, suite_name: str = "") -> xml.Element:
    label = ".".join(filter(None, [suite_name, comparison.candidate.side.label]))
    suite = xml.Element("testsuite", name=": ".join(filter(None, [suite_name, naming.pairing(comparison)])))

    def add(group: str, name: str, tag: str, message: str, details: list[str]) -> None:
        case = xml.SubElement(suite, "testcase", classname=f"{label}.{group}", name=name)
        if tag:
            xml.SubElement(case, tag, message=message).text = "\n".join([message, *details])  # GitLab shows only this

    summary = f"{figures.title(comparison.verdict)}: {sentences.reason(comparison)}"
    tag = (
        "failure"
        if comparison.blocked
        else {"unverified": "error", "not_compared": "skipped"}.get(comparison.verdict, "")
    )
    lost = [f"Broke: {listed(comparison.broken, 20)}"] if comparison.broken else []
    advice = [*(next_steps.gap_advice(report, gap) for gap in comparison.gaps), next_steps.approval_advice(report)]
    add("gate", "verdict", tag, summary, [*lost, *filter(None, map(str, advice))])

    broken, blocked = set(comparison.broken), comparison.blocked
    for outcome in (report.shown(figures.as_judged(comparison, id)) for id in comparison.candidate.outcomes):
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
    approved = sentences.approved_in_pass(report)
    xml.SubElement(suite, "system-out").text = "\n".join(
        [summary, *approved, naming.scope(report), *remarks.overruled(report), *remarks.cautions(report)]
    )
    return suite
