"""The cache of a project that is held against git."""

import json
import os
import shutil
import sqlite3

from prompt_regress.domain import Reply
from prompt_regress.store import cache
from tests.support.pull_requests import branch, on_main
from tests.support.team import edit


def test_two_caches_merge_by_copying(project, server, tmp_path):
    edit(branch(on_main(project, server)), "Be kind.")
    for name in ("refund", "other"):
        project("run", "--category", name, "--cache", str(tmp_path / name)).expect(0)
    shutil.copytree(tmp_path / "refund", tmp_path / "other", dirs_exist_ok=True)
    project("run", "--offline", "--cache", str(tmp_path / "other")).expect(0, "PASS")


def test_a_damaged_file_is_named_and_its_replies_are_asked_again(project, server):
    edit(branch(on_main(project, server)), "break q0. break q1.")("run", "--cache", "cache").expect(1)
    assert "cache" not in project.git("status", "--porcelain")
    for file in project.root.glob("cache/replies/*"):
        file.write_bytes(file.read_bytes().replace(b"wrong", b"ok"))
    project("run", "--cache", "cache", "--offline").expect(3, "is damaged")
    project("run", "--cache", "cache").expect(1, "is damaged")


def test_a_foreign_or_committed_folder_is_refused(project, server):
    edit(branch(on_main(project, server)), "Be kind.").write("../other/notes.txt", "mine")
    project("run", "--cache", "../other").expect(2, "something other than a cache")
    assert os.listdir(project.root / "../other") == ["notes.txt"]
    project("run", "--cache", "cache").expect(0)
    project.git("add", "-f", "cache")
    project("run", "--cache", "cache").expect(2, "git tracks files in the cache")


def opened(folder):
    return cache.Cache(lambda: folder, True, warn=print)


def test_the_files_that_were_used_last_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_FILES", 3)
    for number in range(6):
        one = opened(tmp_path)
        one.find(["k0.0"])
        one.add({"key": f"k{number}.0"}, Reply("ok"))
        one.close()
    assert sorted(opened(tmp_path).find([f"k{n}.0" for n in range(6)])) == ["k0.0", "k4.0", "k5.0"]


def test_a_refresh_voids_the_earlier_samples(tmp_path):
    for text, keys in (("old", ["k.0", "k.1"]), ("new", ["k.0"])):
        one = opened(tmp_path)
        one.forget(keys)
        for key in keys:
            one.add({"key": key}, Reply(text))
        one.close()
    assert opened(tmp_path).find(["k.0", "k.1"]) == {"k.0": Reply("new")}


def test_the_database_of_format_2_is_taken_over(tmp_path):
    (folder := tmp_path / "prompt-regress").mkdir()
    database = sqlite3.connect(folder / "cache.sqlite")
    with database:
        database.execute("create table replies (key text primary key, row blob) without rowid")
        database.execute(
            "insert into replies values (?, ?)", ["k.0", json.dumps({"key": "k.0", "text": "ok"}).encode() + b"\n"]
        )
    database.close()
    assert opened(folder / "cache").find(["k.0"]) == {"k.0": Reply("ok")}
    assert os.listdir(folder) == ["cache"]
