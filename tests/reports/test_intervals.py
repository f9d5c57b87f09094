import re

import pytest

from prompt_regress.gate.comparison import Interval
from prompt_regress.reports.html.intervals import intervals_markup
from prompt_regress.reports.interval_bars import drawn
from prompt_regress.reports.markdown import _before_and_after
from prompt_regress.reports.terminal import Screen, width_of
from tests.support.intervals import crowded, wide

LEGEND = "= interval  ! threshold  | zero"


def test_bars_share_a_scale_and_the_worst_come_first():
    assert drawn(wide(), Screen(80), 8) == [
        "Change in points, v2 against v1",
        "refund   ...=============...!..|........  -40.0 to -15.0  blocks",
        "billing  ...............====!==|=======.  -15.0 to +15.0  not ruled out",
        "overall  ...................!.=|===.....    -2.0 to +8.0",
        "= interval  ! threshold  | zero",
    ]


@pytest.mark.parametrize("width", [20, 32, 45, 60, 80])
@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_bars_fit_the_terminal_whatever_the_names(width, encoding):
    comparison = wide(**{"返金\x1b[2J" * 3: Interval(-1, 1, 0.05, True)})
    lines = drawn(comparison, Screen(width, encoding=encoding), None)
    assert max(map(width_of, lines)) <= width
    assert b"\x1b" not in "".join(lines).encode(encoding)
    assert len(re.findall(r"\.+[.!|]*=[.=!|]*", "\n".join(lines))) == 4


@pytest.mark.parametrize(
    ("low", "threshold", "is_past"),
    [(-0.051, 0.05, True), (-0.05, 0.05, False), (-0.001, 0, True), (0, 0, False), (-0.002, 0.001, True)],
)
def test_rounding_never_moves_a_bar_across_the_threshold(low, threshold, is_past):
    comparison = wide()._replace(intervals={"overall": Interval(low, 1, threshold)})
    row = drawn(comparison, Screen(), None)[1]
    assert (row.index("=") < row.index("!")) == is_past


def test_many_categories_are_cut_and_the_undecided_among_them_counted():
    lines = drawn(crowded(), Screen(80), 8)
    assert [line.split()[0] for line in lines[1:10:8]] == ["refund", "overall"]
    assert all(line.endswith("not ruled out") for line in lines[2:9])
    assert lines[10:] == ["... and 142 more categories, 8 not ruled out (--all shows them)", LEGEND]
    assert len(drawn(crowded(), Screen(80), None)) == 153
    assert "<summary>138 more categories, 4 not ruled out</summary>" in intervals_markup(crowded())


def test_a_name_stays_text_in_html():
    assert "<i>" not in intervals_markup(wide(**{"<i>": Interval(0, 0, 0)}))


def test_exact_changes_are_drawn_only_in_html(example):
    assert "Change in points" not in example("diff", "v1", "v4").expect(1).out
    assert "Interval" not in example("diff", "v1", "v4", "--format", "markdown").expect(1).out
    example("diff", "v1", "v4", "--format", "html").expect(1, "Change in points, v4 against v1", "-66.7 <b>blocks</b>")


@pytest.mark.parametrize("command", [("diff", "v1", "v2"), ("run",)])
def test_a_case_without_an_answer_widens_the_interval(project, command):
    project.scores(refund="pf pf pe pp")
    project(*command).expect(1, "Change in points, v2 against v1", "-75.0 to -50.0  blocks", "! threshold")
    project(*command, "--format", "markdown").expect(1, "| Interval", "| -75.0 to -50.0 (threshold")


def test_stage_and_the_hook_draw_them_when_they_refuse(project):
    project.scores(refund="pf pf pe pp").root.joinpath("prompts/v2.txt").unlink()
    project.repository()
    project("stage").expect(0)
    project.commit_all()
    project.write("prompts/v1.txt", "v2 prompt\n").git("add", "-A")
    for command in (("stage",), ("run", "--staged")):
        project(*command).expect(1, "-75.0 to -50.0  blocks")


def test_markdown_names_what_was_not_ruled_out():
    rows = _before_and_after(wide()).splitlines()
    assert rows[-1].startswith("| billing") and rows[-1].endswith("| -15.0 to +15.0 (threshold -5.0) not ruled out |")
