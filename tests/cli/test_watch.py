"""`run --watch`."""

import signal
import threading
from contextlib import contextmanager

from tests.support.apps import SOURCE, app
from tests.support.team import edit


@contextmanager
def watching(project, *flags):
    """Gives a function that waits for the next run's output."""
    with project.start("run", "--watch", *flags, stderr=-2) as process:
        timer = threading.Timer(60, process.kill)
        timer.start()

        def next_run():
            lines = []
            while not (line := process.stdout.readline()).startswith("Watching"):
                assert line, "".join(lines)
                lines.append(line)
            return "".join(lines)

        try:
            yield next_run
        finally:
            process.send_signal(signal.SIGTERM)
            timer.cancel()


def test_watch_runs_again_on_each_save_and_outlives_an_error(project):
    project.scores(a="pp pp").write("simulators/default.py", "from helper import simulate")
    project.write("helper.py", "simulate = lambda request: 'ok' + request.system")
    with watching(project, "-o", "golden/../r.html") as next_run:
        assert "PASS" in next_run()
        project.write("golden/new.yaml", "- query: [")
        assert "error: golden/new.yaml" in next_run()
        project.write("golden/new.yaml", "- {query: q, min_length: 1}")
        assert "3 cases" in next_run()
        project.write("notes.txt", "no file of the suite").write("golden/new.yaml~", "")
        project.write("helper.py", "simulate = lambda request: 'ok' if 'v1' in request.system else 'no'")
        output = next_run()
        assert "Changed: helper.py\n" in output and "REGRESSION" in output


def test_watch_calls_only_within_its_budget(project, server):
    with watching(project.model(server, cases=2)) as next_run:
        assert "UNVERIFIED" in next_run() and not server.calls
    with watching(project, "--max-calls", "3") as next_run:
        assert "2 calls made" in next_run()
        edit(project, "More.")
        assert "is spent" in next_run() and len(server.calls) == 3


def test_watch_sees_an_applications_sources(project, server):
    with watching(app(project, server), "--max-calls", "99") as next_run:
        assert "3/3" in next_run()
        project.replace(SOURCE, "Mind q0.", "")
        assert "2/3" in next_run()


def test_a_file_that_was_saved_during_two_runs_is_still_watched(project, server):
    def respond(call):
        if call.number < 2:
            project.write("prompts/v1.txt", f"saved during run {call.number}")
        return "wrong" if "harm" in call.system else "ok"

    server.respond = respond
    with watching(project.model(server), "--max-calls", "9") as next_run:
        assert "1/1" in next_run()
        assert "prompts/v1.txt changed during this run too" in next_run()
        project.write("prompts/v1.txt", "harm")
        assert "0/1" in next_run()
