import tomllib

FILES = {
    "shop/router.py": '''
        import textwrap
        ROUTER_PROMPT = textwrap.dedent("""
            Sort this ticket into one of the teams, as {{"team": "..."}}: {query}
        """).strip()
        QUERY_TEMPLATE = "SELECT name and all the rest FROM tickets WHERE id = {id}"
        GREETING = "Hello and welcome to the shop that has it all"
        class Summary:
            text = "You are a careful writer of very short summaries."
        def build_prompt(context):
            return f"Answer only from the context that follows here: {context}"
    ''',
    "shop/templates/answer.j2": "Use these documents to answer the user: {% for d in docs %}{{ d }}{% endfor %}",
    "shop/settings.yaml": "llm:\n  system_prompt: Reply to {{name}} in a warm and plain tone.\n  model: m",
    "tests/test_a.py": "PROMPT = 'You are only here for the tests of the shop.'",
    "ignored/a.py": "PROMPT = 'You are in a folder that git is told to ignore.'",
    "broken.py": "def (",
    ".gitignore": "ignored/",
}


def uncommented(project):
    lines = project.read("prompt-regress.toml").splitlines()
    return "\n".join(
        line.removeprefix("# ") if line.startswith(("# [", "# prompt", "# syntax")) else line for line in lines
    )


def test_each_prompt_gets_a_suite_with_its_syntax(project):
    for path, content in FILES.items():
        project.write(path, content)
    project.git("init", "-q")
    project("init", "--scan").expect(0, "shop/router.py:ROUTER_PROMPT", "Wrote 5 suites")
    assert "suites" not in tomllib.loads(project.read("prompt-regress.toml"))
    assert tomllib.loads(uncommented(project))["suites"] == {
        "router": {"prompt": "shop/router.py:ROUTER_PROMPT", "syntax": "format"},
        "summary-text": {"prompt": "shop/router.py:Summary.text", "syntax": "none"},
        "router-2": {"prompt": "shop/router.py:build_prompt"},
        "llm": {"prompt": "shop/settings.yaml:llm.system_prompt", "syntax": "braces"},
        "answer": {"prompt": "shop/templates/answer.j2", "syntax": "jinja"},
    }
    project("init", "--scan").expect(0, "names all of these already")


def test_a_suite_that_scan_wrote_runs(project, server):
    project.write("shop/router.py", FILES["shop/router.py"].partition("QUERY_TEMPLATE")[0])
    project("init", "--scan", "--target", "openai:m", "--base-url", server.url).expect(0, "golden/router/")
    project.config(uncommented(project)).write("golden/router/a.yaml", "- {query: q, expected_intent: ok}")
    project("run").expect(0)
    assert server.calls[0].query == 'Sort this ticket into one of the teams, as {"team": "..."}: q'


def test_a_config_that_is_there_only_gains_comments(project):
    project("init", "--scan").expect(0, "Found nothing")
    project.write("a.py", "PROMPT = 'You are the one who answers all the mail.'").config("strict = true")
    project("init", "--scan").expect(0)
    assert tomllib.loads(project.read("prompt-regress.toml")) == {"strict": True}


def test_plain_braces_are_jinja_in_a_file_that_imports_it(project):
    project.write("a.py", "from jinja2 import Template\nPROMPT = 'You are the one who answers {{ name }} today.'")
    project("init", "--scan").expect(0)
    assert 'syntax = "jinja"' in project.read("prompt-regress.toml")


def test_doubled_braces_of_json_show_str_format(project):
    project.write("a.py", """PROMPT = 'You are a router, so reply with {{"intent": "billing"}}'""")
    project("init", "--scan").expect(0, "import FILE")
    assert 'syntax = "format"' in project.read("prompt-regress.toml")
