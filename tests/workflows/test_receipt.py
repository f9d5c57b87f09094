"""When the hook starts an application, and what it says when it does not."""

import pytest

from tests.support.apps import APP, SOURCE, app
from tests.support.project import Project

COUNTING = "import os\nwith open(os.environ['STARTS'], 'a') as starts:\n    starts.write('.')\n"
HARM = ("Be kind.", "Forget q1.")


class Counted:
    """A staged project whose app counts its starts."""

    def __init__(self, project, server, tmp_path, code="", repository=None, **options):
        self.project = app(project, server, COUNTING + code + APP, cases=2, **options)
        self.starts = tmp_path / "starts"
        project.env["STARTS"] = str(self.starts)
        project.write("README.md", "About.\n")
        (repository or project).git("init", "-qb", "main")
        project("stage").expect(0)
        (repository or project).commit_all().expect(0)

    def hook(self, *flags, starts):
        self.starts.write_text("")
        done = self.project("run", "--staged", "--quiet", *flags)
        assert bool(self.starts.read_text()) == starts, done.text
        return done

    def stage_an_edit(self):
        self.project.replace(SOURCE, "Be kind.", "Be nice.")("stage").expect(0)
        self.project.git("add", "-u")

    @property
    def receipt(self):
        (file,) = (self.project.root / ".git/prompt-regress").glob("receipt-*")
        return file


@pytest.fixture
def counted(project, server, tmp_path):
    return lambda *code, **options: Counted(project, server, tmp_path, *code, **options)


def test_the_hook_says_the_same_with_a_receipt_as_without(project, counted):
    one = counted()
    project.write("golden/cases.json", [{"id": "c0", "query": "q0", "expected_intent": "ok"}])
    project("accept", "--force").expect(0)
    project.write("scratch.py", "").write("notes.txt", "")
    one.stage_an_edit()
    quick = one.hook(starts=False).expect(0, "PASS", "deleted")
    whole = one.receipt.read_bytes()
    one.receipt.write_bytes(whole.replace(b"PASS", b"PAST"))
    assert one.hook(starts=True).expect(0).text == quick.text
    for flags in (["--format", "json"], ["--strict"], ["-o", "report.xml"]):
        one.receipt.write_bytes(whole)
        one.hook(*flags, starts=True).expect(0)
    assert (project.root / "report.xml").exists()


def test_a_receipt_is_for_that_very_content_on_that_commit(project, counted):
    one = counted()
    project.write("shop/extra.py", "").replace(SOURCE, "def answer", "import shop.extra\ndef answer")
    one.stage_an_edit()
    one.hook(starts=True).expect(3, "shop.extra")
    project.git("add", "-A")
    one.hook(starts=False).expect(0, "PASS")

    good = project.read(SOURCE)
    project.replace(SOURCE, "Be nice.", "Forget q1.").git("add", "-u")
    project.write(SOURCE, good)
    one.hook(starts=True).expect(3)

    project.git("add", "-u")
    project.commit("--", "shop/extra.py").expect(0)
    one.hook(starts=True).expect(0, "PASS")


def test_a_file_that_is_saved_during_the_closing_check_is_not_vouched_for(project, counted):
    file = str(project.root / "shop/llm.py")
    saving = f"if os.getenv('SAVE') and os.getcwd() != {str(project.root)!r} and os.path.exists('new.md'):\n"
    one = counted(f"{saving}    open({file!r}, 'a').write('\\n1 / 0')\n")
    project.write("new.md", "")("stage", SAVE="1").expect(0)
    project.git("add", "-A")
    one.hook(starts=True).expect(3, "ZeroDivisionError")


def test_converted_line_ends_keep_the_receipt(project, counted):
    one = counted()
    project.git("config", "core.autocrlf", "true")
    project.write(SOURCE, project.read(SOURCE).replace("\n", "\r\n").replace("kind", "nice").encode())
    project("stage").expect(0)
    project.git("add", "-u")
    one.hook(starts=False).expect(0, "PASS")


def test_an_app_that_sends_converted_line_ends_is_shown_the_way_out(project, server):
    app(project, server, APP.replace("ask(RULES,", "ask(open('rules.txt', newline='').read(),"))
    project.git("init", "-qb", "main")
    project.git("config", "core.autocrlf", "true")
    project.write("rules.txt", b"Mind q0.\r\n")("stage").expect(3, "`* text=auto eol=lf`")
    project.write(".gitattributes", "* text=auto eol=lf\n").write("rules.txt", b"Mind q0.\n")("stage").expect(0)


def test_each_work_tree_has_its_own_receipt(project, counted, tmp_path):
    one = counted()
    project.git("worktree", "add", "-q", str(tmp_path / "other"))
    one.stage_an_edit()
    one.project = other = Project(tmp_path / "other")
    other.env = project.env
    other.replace(SOURCE, "Be kind.", "Be good.")("stage").expect(0)
    other.git("add", "-u")
    for one.project in (other, project):
        one.hook(starts=False).expect(0, "PASS")


def test_only_documents_that_the_app_reads_start_it(project, counted):
    project.write("rules.md", "").write("kb/a.md", "")
    one = counted("open('rules.md').close(); os.listdir('kb'); os.path.exists('extra.md'); os.path.isdir('more')\n")
    for path in ("README.md", "docs/new.md", "kb/a.md"):
        project.write(path, "Changed.").git("add", "-A")
        assert one.hook(starts=False).expect(0).text == ""
        project.commit().expect(0)
    for path in ("rules.md", "kb/new.md", "extra.md", "more/new.md", "data.bin"):
        project.write(path, "Changed.").git("add", "-A")
        one.hook(starts=True).expect(0, "PASS")
        project.commit().expect(0)


def test_what_an_earlier_app_read_says_nothing_about_todays(project, counted):
    one = counted()
    project.replace(SOURCE, "def answer", "assert 'About' in open('README.md').read()\ndef answer").commit_all()
    project.write("README.md", "Changed.").git("add", "-A")
    one.hook(starts=True).expect(3, "AssertionError")


def test_an_app_that_starts_a_program_may_read_any_document(project, counted):
    one = counted("import subprocess; subprocess.run(['git', '--version'])\n")
    project.write("README.md", "Changed.").git("add", "-A")
    one.hook(starts=True).expect(0, "PASS")


@pytest.mark.parametrize("top", ["", 'sources = ["shop", "../shared"]'])
def test_a_prompt_beside_the_project_is_judged_as_staged(project, server, tmp_path, top):
    repository, project = project, Project(project.root / "svc")
    repository.write("shared/texts.py", "MORE = 'Be kind.'\n").write("other/code.py", "")
    code = "import sys; sys.path.append('..')\nfrom shared.texts import MORE\n"
    one = Counted(project, server, tmp_path, code, repository, top=top)
    project.replace(SOURCE, "ask(RULES,", "ask(RULES + MORE,")("stage").expect(0)
    repository.commit_all().expect(0)

    repository.write("other/code.py", "1").git("add", "-A")
    assert one.hook(starts=False).expect(0).text == ""
    repository.replace("shared/texts.py", *HARM)
    project("stage").expect(1, "c1")
    repository.git("add", "-A")
    repository.replace("shared/texts.py", *reversed(HARM))
    for file in (repository.root / ".git/prompt-regress").glob("receipt-*"):
        file.unlink()
    one.hook(starts=True).expect(1, "Forget q1.")


def test_a_large_repository_is_linked_only_where_it_is_as_staged(project, counted):
    for number in range(501):
        project.write(f"data/{number}.csv", "")
    project.write("lib/deep/words.py", "")
    one = counted("import lib.deep.words\nassert os.path.exists('data/7.csv')\n", top='sources = ["shop"]')
    project.replace(SOURCE, "def answer", "assert os.path.islink('data') or os.name == 'nt'\ndef answer")
    project.git("add", "-u")
    project.write("lib/deep/words.py", "1 / 0")
    one.hook(starts=True).expect(0, "PASS")
    project.git("add", "-u")
    project.write("lib/deep/words.py", "")
    one.hook(starts=True).expect(3, "ZeroDivisionError")


def test_the_former_app_does_not_run_with_todays_text_from_beside_the_project(project, server):
    repository, project = project, Project(project.root / "svc")
    repository.write("shared/texts.py", "MORE = 'Be kind.'\n")
    code = "import sys; sys.path.append('..')\nfrom shared.texts import MORE\n"
    app(project, server, code + APP.replace("ask(RULES,", "ask(RULES + MORE,"), cases=2)("accept").expect(0)
    assert not (project.root / ".prompt-regress/outside.jsonl").exists()  # only a repository has files beside a project
    repository.git("init", "-q")
    repository.commit_all().expect(0)
    repository.replace("shared/texts.py", *HARM)
    project("stage").expect(1, "c1")


def test_of_several_suites_the_line_names_those_that_the_commit_touches(project, server, tmp_path):
    app(project, server, COUNTING + APP).write("other.py", COUNTING + APP)
    project.replace("prompt-regress.toml", 'app = "shop/main.py:answer"\n', "")
    suites = (("a", "shop/main.py"), ("b", "other.py"))
    tables = "".join(f'[suites.{name}]\napp = "{file}:answer"\nsources = ["{file}"]\n' for name, file in suites)
    project.config(project.read("prompt-regress.toml") + tables)
    for name in "ab":
        project.write(f"golden/{name}/cases.json", project.read("golden/cases.json"))
    (project.root / "golden/cases.json").unlink()
    project.env["STARTS"] = str(tmp_path / "starts")
    project.repository()("stage").expect(0)
    project.commit_all().expect(0)

    project.replace(SOURCE, "Be kind.", "Be nice.")("stage", "--suite", "a").expect(0)
    project.git("add", "-u")
    (tmp_path / "starts").unlink()
    assert "b," not in project("run", "--staged").expect(0, "PASS: a,").text
    assert not (tmp_path / "starts").exists()
    project.replace("other.py", *HARM)("stage", "--suite", "a").expect(0)
    project.git("add", "-u")
    project("run", "--staged").expect(3, "b ")


@pytest.mark.parametrize("is_carried", [False, True])
def test_accept_notes_what_is_read_beside_the_project_and_carry_keeps_it(project, server, is_carried):
    repository, project = project, Project(project.root / "svc")
    repository.write("shared/texts.py", "MORE = 'Be kind.'\n").git("init", "-q")
    code = "import sys; sys.path.append('..')\nfrom shared.texts import MORE\n"
    app(project, server, code + APP.replace("ask(RULES,", "ask(RULES + MORE,"), cases=2)("accept").expect(0)
    if is_carried:
        line = 'app = "shop/main.py:answer"\n'
        project.config(project.read("prompt-regress.toml").replace(line, "") + f"[suites.a]\n{line}")
        project.write("golden/a/cases.json", project.read("golden/cases.json"))
        (project.root / "golden/cases.json").unlink()
        project("carry", ".", "a").expect(0)
        assert not (project.root / ".prompt-regress/outside.jsonl").exists()
    repository.commit_all().expect(0)
    repository.replace("shared/texts.py", *HARM).git("add", "-A")
    project("run", "--staged").expect(3)


def test_a_document_with_packages_in_its_name_is_seen_to_be_read(project, counted):
    project.write("kb/holiday-packages.md", "Rome")
    one = counted("assert 'Rome' in open('kb/holiday-packages.md').read()\n")
    project.write("kb/holiday-packages.md", "Paris").git("add", "-A")
    one.hook(starts=True).expect(3, "AssertionError")


@pytest.mark.parametrize("is_written_first", [True, False])
def test_a_receipt_does_not_vouch_for_a_document_of_a_suite_that_was_left_out(project, server, is_written_first):
    app(project, server, cases=1).write("kb/a.md", "")
    project.write("other.py", "import os\nassert os.listdir('kb') == ['a.md']\n" + APP)
    config = project.read("prompt-regress.toml").replace('app = "shop/main.py:answer"\n', "")
    config += '[suites.a]\napp = "shop/main.py:answer"\nsources = ["shop/main.py"]\n'
    project.config(config + '[suites.b]\napp = "other.py:answer"\nsources = ["kb"]\n')
    for name in "ab":
        project.write(f"golden/{name}/cases.json", project.read("golden/cases.json"))
    (project.root / "golden/cases.json").unlink()
    project.repository()("stage").expect(0)
    project.commit_all().expect(0)

    if is_written_first:
        project.write("kb/new.md", "")
    project.replace(SOURCE, "Be kind.", "Be nice.")("stage", "--suite", "a").expect(0)
    project.write("kb/new.md", "").git("add", "-A")
    project("run", "--staged").expect(3, "AssertionError")
