"""A prompt that stands in a TypeScript file, through the commands."""

SOURCE = """
const TONE = "warm";
export const SYSTEM = `Be ${TONE}.
${shop} wants \\`short\\` replies.
Sign off.`;
export const user = (query: string) => `Ticket: ${query}`;
"""
KEPT = "${shop} wants \\`short\\` replies.\n"
SIMULATOR = """
def simulate(request):
    if request.query == "gain":
        return "ok" if "Gain" in request.system else "no"
    return "ok" if "Acme wants `short` replies" in request.system else "no"
"""
CONFIG = 'prompt = "src/p.ts:SYSTEM"\nuser = "src/p.ts:user"'


def prepared(project):
    cases = [{"query": q, "category": q, "expected_output": "ok", "vars": {"shop": "Acme"}} for q in ("gain", "loss")]
    project.write("src/p.ts", SOURCE).write("simulators/default.py", SIMULATOR).write("golden/a.json", cases)
    return project.config(CONFIG)


def test_the_model_gets_what_node_would_send(project, server):
    project.model(server, top=CONFIG).write("src/p.ts", SOURCE).root.joinpath("prompts/v1.txt").unlink()
    project.write("golden/cases.json", [{"query": "q", "expected_intent": "ok", "vars": {"shop": "Acme"}}])
    project("run").expect(0)
    assert [message["content"] for message in server.calls[0].body["messages"]] == [
        "Be warm.\nAcme wants `short` replies.\nSign off.",
        "Ticket: q",
    ]


def test_the_hook_blocks_an_edit_and_blame_puts_the_line_back_as_it_was(project):
    prepared(project)("accept", "--force").expect(0)
    project.repository().install_hook()
    project.replace("src/p.ts", KEPT, "").replace("src/p.ts", "Sign off.", "Sign off.\nGain.")
    project.commit_all().expect(1)
    project("blame", "--fix").expect(0)
    assert project.read("src/p.ts") == SOURCE.lstrip().replace("Sign off.", "Sign off.\nGain.")


def test_blame_and_coverage_name_the_line_of_a_text_with_a_variable(project):
    prepared(project)("accept", "--force").expect(0)
    project("coverage").expect(0, "unguarded  2  Be warm.", "guarded    3  {{shop}} wants")
    project.replace("src/p.ts", "short", "long").replace("src/p.ts", "Sign off.", "Sign off.\nGain.")
    project("blame", "--fix").expect(0, "line 3")
    assert KEPT in project.read("src/p.ts")


def test_code_and_wrong_names_are_errors_with_a_way_out(project):
    prepared(project).replace("src/p.ts", "${shop}", "${shop.toUpperCase()}")
    project("run").expect(2, "src/p.ts:3", "toUpperCase", "`app`")
    project.config('prompt = "src/p.ts:SYSTEN"')("run").expect(2, "Did you mean 'SYSTEM'?")
