"""A workbook's numbers are read as LibreOffice shows them."""

import csv
import datetime
import json
import shutil

import pytest

from prompt_regress.formats.tables import Unclear
from prompt_regress.formats.xlsx import read_workbook
from tests.support.workbooks import saved, workbook

SHOWN = [
    (2.5, "0", "3"),
    (0.125, "0%", "13%"),
    (1.005, "0.00", "1.01"),
    (19.9, "0.00_ ", "19.90"),
    (19.9, "#,##0.00", "19.90"),
    (1200.5, "#,##0.00", "1,200.50"),
    (0.00001, "General", "0.00001"),
    (5, r"0\ \k\m", "5 km"),
    (5, '0 "days"', "5 days"),
    (-5, "0.0;(0.0)", "(5.0)"),
    (-7, "000", "-007"),
    (5551234, "000-0000", "555-1234"),
    (3, "[$€-407]0.00", "€3.00"),
    (12345, "0.00E+00", "1.23E+04"),
    (datetime.date(2026, 2, 1), 'yyyy"-"mm"-"dd', "2026-02-01"),
    (datetime.date(2026, 2, 1), r"yyyy\-mm\-dd;@", "2026-02-01"),
]
CODES = [
    *("0", "0.00", "#,##0", "#.##", "0.0#", "00000", "0.0%", '0.0,"k"', "0.00E+00", '"$"#,##0.00', "?0.0?", "@"),
    *("#,##0.00_);[Red](#,##0.00)", '0;-0;"none"', 'General" kg"', "(000) 000-0000", "+0;-0"),
    r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)',
]
NUMBERS = [0, 0.004, -0.004, 0.5, 2.5, -2.5, 9.995, 1200.5, -1234567.891]


def book_of(pairs, header=("query", "expected_intent")):
    book = workbook(s=[header, *([value, "ok"] for value, _ in pairs)])
    for row, (_, code) in enumerate(pairs, 2):
        book.active.cell(row, 1).number_format = code
    return saved(book)


def cells(pairs):
    return [row.get(0, "") for _, row in read_workbook(book_of(pairs))[0].rows[1:]]


def test_numbers_as_shown():
    found = cells([(value, code) for value, code, _ in SHOWN])
    assert found == [text for _, _, text in SHOWN]
    assert not any(isinstance(cell, Unclear) for cell in found)


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_agrees(project):
    pairs = [(value, code) for value, code, _ in SHOWN] + [(number, code) for code in CODES for number in NUMBERS]
    profile = f"-env:UserInstallation={(project.root.parent / 'profile').as_uri()}"
    kind = "csv:Text - txt - csv (StarCalc):44,34,76"
    project.write("a.xlsx", book_of(pairs))
    project.call("soffice", profile, "--headless", "--convert-to", kind, "a.xlsx", LC_ALL="en_US.UTF-8").expect(0)
    theirs = [row[0].strip() for row in csv.reader(project.read("a.csv").splitlines()[1:])]
    assert [found for found in zip(pairs, cells(pairs), theirs, strict=True) if found[1] != found[2]] == []


def test_a_format_that_is_not_read_names_its_cell(project):
    project.puppet().write("golden/a.xlsx", book_of([(0.5, "# ?/?"), (5, "[>3]0.0;0")]))
    project("run").expect(2, "a.xlsx[s]:2: row 2, query", "# ?/?", "a.xlsx[s]:3: row 3, query")


def test_an_expected_number_matches_by_value_or_as_shown(project):
    replies = [json.dumps({"n": n}) for n in (1200.5, "1,200.50", 1200)]
    rows = [[f"x{n}", 1200.5, reply, 1200] for n, reply in enumerate(replies)]
    book = workbook(s=[["query", "expected_n", "reply", "max_length"], *rows])
    for row in (2, 3, 4):
        book.active.cell(row, 2).number_format, book.active.cell(row, 4).number_format = "#,##0.00", "#,##0"
    typed = "".join(f'c{n};{text};"{{""n"": 1200.5}}"\n' for n, text in enumerate(["1,200.5", "1.200,5", "1 200,50"]))
    project.puppet().write("golden/a.xlsx", saved(book)).write("golden/b.csv", f"query;expected_n;reply\n{typed}")
    assert [case["query"] for case in project.cases().values() if case["status"] != "pass"] == ["x2"]
