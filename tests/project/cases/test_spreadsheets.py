import datetime
import io
import shutil
import zipfile

import pytest

from tests.support.workbooks import saved, workbook

CLEAN = """id,query,expected_intent,expected_patterns,expected_n,reply
1,"Tea, or ""jam""?",007,,,007
2,退款,,"a, b
3.10",,"a, b 3.10"
3,count,,,25,"{""n"": 25.0}"
4,flag,true,"[""TRUE""]",,true
5,wrong,x,,,y
"""
SEMICOLONS = """id;query;expected_intent;expected_patterns;expected_n;reply
1;Tea, or "jam"?;007;;;007
2;退款;;"a, b
3.10";;a, b 3.10
3;count;;;２５;"{""n"": 25.0}"
4;flag;TRUE;"[""TRUE""]";;true
5;wrong;x;;;y
"""
ROWS = [
    ["ID", " Query ", "Expected Intent", "expected-patterns", "expected_n", "Reply"],
    [1, 'Tea, or "jam"?', "007", None, None, "007"],
    [2, "退款", None, "a, b\n3.10", None, "a, b 3.10"],
    [3.0, "count", None, None, 25, '{"n": 25.0}'],
    [4, "flag", True, '["TRUE"]', None, True],
    [5, "wrong ", "x", None, None, "y"],
]


def read(project, name, content):
    shutil.rmtree(project.root / "golden", ignore_errors=True)
    return project.puppet().write(f"golden/{name}", content if isinstance(content, bytes) else content.encode()).cases()


def test_the_clean_file(project):
    cases = read(project, "bank.csv", CLEAN)
    assert [case["status"] for case in cases.values()] == ["pass"] * 4 + ["fail"]
    assert (cases["1"]["query"], cases["1"]["category"]) == ('Tea, or "jam"?', "bank")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bank.csv", "\ufeffQuery bank, 2026;;;;;\r\n;;;;;\r\n" + SEMICOLONS.replace("\n", "\r\n") + ";;;;;\r\n\r\n"),
        ("bank.csv", "sep=;\nQuery\n" + SEMICOLONS),
        ("bank.tsv", SEMICOLONS.replace(";", "\t")),
        ("bank.CSV", CLEAN.replace("id,query,expected_intent", "ID, Query ,Expected Intent")),
        ("bank.xlsx", saved(workbook(Sheet1=[["Query bank"], [], *ROWS[:3], [], *ROWS[3:]]))),
    ],
    ids=range(5),
)
def test_files_as_people_save_them(project, name, content):
    assert read(project, name, content) == read(project, "bank.csv", CLEAN)


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_files_written_by_libreoffice(project):
    book = workbook(Sheet1=ROWS)
    book.active["E4"] = "=5*5"
    book.active["C2"], book.active["C2"].number_format = 7, "000"
    project.write("bank.xlsx", saved(book))
    for ending, kind in (("xlsx", "xlsx"), ("csv", "csv:Text - txt - csv (StarCalc):59,34,76")):
        profile = f"-env:UserInstallation={(project.root.parent / 'profile').as_uri()}"
        project.call("soffice", profile, "--headless", "--convert-to", kind, "--outdir", "out", "bank.xlsx").expect(0)
        cases = read(project, f"bank.{ending}", (project.root / f"out/bank.{ending}").read_bytes())
        assert [(case["query"], case["status"]) for case in cases.values()] == [
            (case["query"], case["status"]) for case in read(project, "bank.csv", CLEAN).values()
        ]


def test_own_headers_sheets_and_merged_cells(project):
    header = ["问题", "期望", "类别"]
    book = workbook(
        退款=[header, ["a", "ok"]],
        账单=[header, ["b", "ok", "x"], ["c", "ok"]],
        old=[header, ["d", "ok"]],
        notes=[["hi"]],
    )
    book["old"].sheet_state = "hidden"
    book["账单"].merge_cells("C2:C3")
    project.config('[columns]\nquery = "问题"\nexpected_intent = ["Intent", "期望"]\ncategory = "类别"')
    cases = read(project, "bank.xlsx", saved(book))
    assert {case["query"]: case["category"] for case in cases.values()} == {"a": "退款", "b": "x", "c": "x"}
    project("run").expect(0, "bank.xlsx[notes] was not read")


def test_numbers_are_read_as_they_are_shown(project):
    values = [
        (3.1, "0.00", "3.10"),
        (0.1 + 0.2, "General", "0.3"),
        (0.25, "0%", "25%"),
        (datetime.time(9, 30), "h:mm", "9:30"),
    ]
    values.append((datetime.date(2026, 2, 1), "yyyy-mm-dd", "2026-02-01"))
    book = workbook(s=[["query", "expected_intent"], *([value, "ok"] for value, _, _ in values)])
    for row, (_, code, _) in enumerate(values, 2):
        book.active.cell(row, 1).number_format = code
    assert {case["query"] for case in read(project, "a.xlsx", saved(book)).values()} == {text for _, _, text in values}


def test_rows_of_a_conversation_are_its_turns(project):
    text = "conversation,id,query,expected_intent\nA,talk,one,\n,alone,hi,ok\nA,,two,other\nA,,three,ok\n"
    cases = read(project, "a.csv", text)
    assert [turn["query"] for turn in cases["talk"]["turns"]] == ["one", "two", "three"]
    assert (cases["alone"]["status"], cases["talk"]["failures"][0]["message"][:9]) == ("pass", "in turn 2")


def test_a_conversation_may_take_its_name_and_tags_from_inside_a_cell(project):
    project.config('[columns]\nconversation = "about.thread"\ntags = "about.tag"')
    text = 'about,query,expected_intent\n"{thread: [1], tag: a}",one,\n"{thread: [1], tag: b}",two,ok\n'
    (case,) = read(project, "a.csv", text).values()
    assert ([turn["query"] for turn in case["turns"]], case["tags"]) == (["one", "two"], ["a", "b"])


def dated():
    book = workbook(s=[["query", "expected_intent"], ["when", datetime.date(2026, 1, 2)]])
    book.active["B2"].number_format = "mm-dd-yy"
    return saved(book)


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "phrases"),
    [
        ("a.csv", "query,expected_intent\nok,ok\n退款,ok\n".encode("gbk"), ["a.csv:3", "not UTF-8", "CSV UTF-8"]),
        ("a.csv", "query,expected_intent\ntea, or jam,ok\n", ["row 2", "no header"]),
        ("a.csv", "query,expected_intent,tags\na,ok,\ntea, or jam,ok,\n", ["row 3 has 4 cells"]),
        ("a.csv", 'query,expected_intent\na,ok\n"open,ok\nb,ok\n', ["row 3", "quote"]),
        ("a.csv", "Question,Answer\na,b\n", ["Question, Answer", "[columns]"]),
        ("a.csv", "query,expected_intent,Query\n", ["two columns named 'query'"]),
        ("a.csv", "query,must not contains\na,b\n", ["a.csv:1", "must_not_contain?"]),
        ("a.csv", 'query,expected_patterns\na,"[tea, jam]"\n', ["row 2", "not a JSON array"]),
        ("a.csv", "query;expected_score\na;0,85\n", ["row 2", "decimal"]),
        ("a.csv", "query,expected_intent\na,ok\n\nb,\n", ["a.csv:4", "no check"]),
        ("a.csv", "conversation,query,category,expected_intent\n1,a,x,ok\n1,b,y,ok\n", ["row 3", "another category"]),
        ("a.xlsx", dated(), ["a.xlsx[s]:2", "date"]),
        ("a.xlsx", saved(workbook(s=[["query", "expected_intent"], ["a", "=1+1"]])), ["row 2", "formula"]),
        ("a.xlsx", saved(workbook(s=[["query", "expected_intent"], ["#N/A", "a"]])), ["row 2", "an error"]),
        ("a.xlsx", CLEAN, ["not an XLSX workbook"]),
        ("a.xlsx", zipped({"_rels/.rels": '<!DOCTYPE a [<!ENTITY b "c">]><a/>'}), ["not an XLSX workbook"]),
        ("a.xlsx", zipped({"_rels/.rels": "<a>" * 5000}), ["nested more than 100"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_what_is_ambiguous_names_its_cause_and_row(project, name, content, phrases):
    project.puppet().write(f"golden/{name}", content)("run").expect(2, *phrases)
