"""Recordings serve another machine and another day."""

import json
import os
import platform
import shutil
import sys
import time
from datetime import datetime
from pathlib import Path

import pytest

from prompt_regress.app.machine import Machine
from tests.support.apps import SOURCE, with_body
from tests.support.project import TOOL, Project
from tests.support.server import Http, chat

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sets TZ")
EAST, WEST = "AAA-14", "BBB+12"  # never on the same date


def found_in(text):
    return [text[one.start : one.end] for one in Machine([Path("/app")]).find(text)]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%A, %B %d, %Y",
        "%a %b %d %Y",
        "%d %B %Y",
        "%a %b %d %H:%M:%S %Y",
        "%Y年%m月%d日",
        "%H:%M:%S",
    ],
)
def test_the_usual_spellings_of_the_present_are_found(spelling):
    now = datetime.now().strftime(spelling)
    assert found_in(f"It says {now}, then more.") == [now]


def test_a_part_of_the_date_needs_words_that_announce_it():
    weekday = datetime.now().strftime("%A")
    assert found_in(f"Today is {weekday}. We close on {weekday}.") == [weekday]


@pytest.mark.parametrize(
    "text", ["2001-02-03 at 25:61:00", "https://example.com/app/settings", "/apple /tmpfs", "1000000000"]
)
def test_other_dates_and_paths_are_left(text):
    assert found_in(text) == []


def test_a_clone_elsewhere_replays_in_another_time_zone_with_another_home_and_kernel(project, server, tmp_path):
    body = """import datetime, getpass, platform, tempfile
facts = [datetime.datetime.now().astimezone().isoformat(), time.strftime('Today is %A, %B %d, %Y'), os.getcwd()]
facts += [platform.platform(), f'{getpass.getuser()}@{platform.node()}', os.path.expanduser('~/notes')]
facts.append(tempfile.mkdtemp())
os.rmdir(facts[-1])
return ask('Mind q0\\n' + '\\n'.join(facts), query)"""
    with_body(project, server, body, cases=1).write("CHANGELOG.md", time.strftime("%Y-%m-%d"))
    project("accept", TZ=EAST).expect(0)
    shutil.copytree(project.root, tmp_path / "elsewhere")
    (tmp_path / "scratch").mkdir()
    kernel = ["setarch", platform.machine(), "--uname-2.6"] if shutil.which("setarch") else []
    other = {"TZ": WEST, "HOME": "/home/other", "LOGNAME": "other", "TMPDIR": str(tmp_path / "scratch")}
    Project(tmp_path / "elsewhere").call(*kernel, *TOOL, "run", "--offline", **other).expect(0, "1 replayed")


@pytest.mark.parametrize("streamed", [False, True])
def test_a_replayed_reply_has_todays_path_and_date(project, server, tmp_path, streamed):
    body = f"""import json, re, urllib.request
facts = f"{{os.getcwd()}}/notes.txt on {{time.strftime('%Y-%m-%d')}}"
body = {{"model": "own", "stream": {streamed}, "messages": [{{"role": "user", "content": facts}}]}}
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
raw = urllib.request.urlopen(url, json.dumps(body).encode()).read().decode()
said = "".join(re.findall('"content": "(.*?)"', raw))
return ask("Mind q0 " + said, query) if said == facts else said"""

    def respond(call):
        if "Mind" in call.system:
            return "ok"
        pieces = [{"choices": [{"delta": {"content": piece}, "finish_reason": "stop"}]} for piece in call.query]
        return (
            Http(200, "".join(f"data: {json.dumps(one)}\n\n" for one in pieces).encode())
            if streamed
            else chat(call.query)
        )

    with_body(project, server, body, cases=1)
    server.respond = respond
    project("accept", TZ=EAST).expect(0, "1/1 pass")
    shutil.copytree(project.root, tmp_path / "elsewhere")
    Project(tmp_path / "elsewhere")("run", "--offline", TZ=WEST).expect(0, "100.0%", "2 replayed")


def today_in(zone):
    return os.popen(f"TZ={zone} date +%Y-%m-%d").read().strip()


def test_todays_date_in_a_source_is_an_edit(project, server):
    with_body(project, server, f"return ask('Mind q0. Until {today_in(EAST)}.', query)", cases=1)(
        "run", TZ=EAST
    ).expect(0)
    project("run", "--offline", TZ=WEST).expect(0)
    project.replace(SOURCE, today_in(EAST), today_in(WEST))("run", "--offline", TZ=WEST).expect(3)


def test_a_date_in_the_apps_data_replays_although_it_was_todays(project, server):
    data = project.root.parent / "data.txt"
    with_body(project, server, f"return ask('Mind q0 ' + open({str(data)!r}).read(), query)", cases=1)
    zone, other = (EAST, WEST) if today_in(EAST) != today_in("UTC") else (WEST, EAST)
    data.write_text(today_in(zone))
    project("run", TZ=zone).expect(0)
    project("run", "--offline", TZ=other).expect(0)


def test_a_new_volatile_keeps_its_recordings_and_matches_numbers(project, server):
    body = "return ask(f'Mind q0. Run r{os.urandom(4).hex()}.', query, seed=time.time_ns())"
    with_body(project, server, body)("run").expect(3, "vary from run to run")
    calls = len(server.calls)
    with_body(project, server, body, top="volatile = ['r[0-9a-f]{8}', '\\d{15,}']")("run", "--offline").expect(
        0, "100.0%"
    )
    project("accept").expect(0)
    assert len(server.calls) == calls


def test_volatile_does_not_hide_a_date_in_a_line_with_a_placeholder(project, server):
    body = "return ask(f'Mind q0. The {query} offer ends on 2026-03-31.', query)"
    with_body(project, server, body, cases=1, top="volatile = ['\\d{4}-\\d\\d-\\d\\d']")("run").expect(0)
    project.replace(SOURCE, "03-31", "04-30")("run", "--offline").expect(3)


def test_the_order_of_required_does_not_count(project, server):
    body = (
        "return ask('Mind q0', query, schema={'properties': {'b': {}, 'a': {}}, 'required': list(os.environ['ORDER'])})"
    )
    with_body(project, server, body, cases=1)("run", ORDER="ab").expect(0)
    project("run", "--offline", ORDER="ba").expect(0)


def test_a_date_in_the_apps_data_replays_beside_todays_date(project, server):
    body = "return ask(time.strftime('Mind q0. It is %Y-%m-%d. Ordered: ') + os.environ['ORDERED'], query)"
    with_body(project, server, body, cases=1)
    project.env["ORDERED"] = time.strftime("%Y-%m-%d", time.gmtime(time.time() + 14 * 3600))
    project("accept", TZ=EAST).expect(0)
    with_body(project, server, body + "  # the same", cases=1)
    project("diff", "--offline", TZ=WEST).expect(0)
    project("diff", "--offline", TZ=WEST, ORDERED="2001-02-03").expect(3)


def test_volatile_matches_a_whole_timestamp_of_which_only_the_date_is_the_present(project, server):
    body = "return ask(time.strftime('Mind q0. %Y-%m-%dT') + f'99:{time.time_ns() % 10**8}', query)"
    with_body(project, server, body, cases=1, top=r"volatile = ['\d{4}-\d\d-\d\dT[\d:]+']")
    project("accept").expect(0)
    project("diff", "--offline").expect(0)


def test_a_new_volatile_for_dates_keeps_its_recordings(project, server):
    body = "return ask(time.strftime('Mind q0. %Y-%m-%d'), query)"
    with_body(project, server, body, cases=1)("accept", TZ=EAST).expect(0)
    with_body(project, server, body, cases=1, top=r"volatile = ['\d{4}-\d\d-\d\d']")
    project("diff", "--offline", TZ=WEST).expect(0)


def test_taking_the_weekday_out_of_todays_date_is_an_edit(project, server):
    with_body(project, server, "return ask(time.strftime('Mind q0. %A, %B %d, %Y'), query)", cases=1)
    project("accept").expect(0)
    project.replace(SOURCE, "%A, ", "")("diff", "--offline").expect(3)


def test_the_projects_folder_is_found_in_a_file_url():
    (found,) = Machine([Path("/my shop")]).find("file:///my%20shop/a.mjs")
    assert (found.placeholder, found.end) == ("[project]", len("file:///my%20shop/"))
