import json
import re
import tomllib

import pytest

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


def all_uncommented(project):
    return re.sub(r"(?m)^#(   | (?=\[|prompt|syntax))", "", project.read("prompt-regress.toml"))


def scanned(project, files, *flags):
    for path, content in files.items():
        project.write(path, content)
    done = project("init", "--scan", *flags).expect(0)
    return done, tomllib.loads(all_uncommented(project))["suites"]


QUERY, PORT = "{{query}}", "{{port}}"
MESSAGES = {"messages": [{"role": "user", "content": QUERY}]}
APPS = {
    "langgraph": (
        {"langgraph.json": {"graphs": {"a": "./src/g.py:graph"}}, "src/g.py": "graph = build()"},
        {"app": "src/g.py:graph.ainvoke", "input": MESSAGES, "reply_path": "messages.-1.content"},
    ),
    "fastapi": (
        {
            "src/shop/__init__.py": "",
            "src/shop/main.py": "api = FastAPI()\napi.include_router(talk.router, prefix='/v1')",
            "src/shop/talk.py": """
                router = APIRouter(prefix="/bot")
                class Body(BaseModel):
                    question: str
                @router.post("/login")
                def login(body: Body): ...
                @router.post("/ask")
                async def ask(body: Body): ...
            """,
        },
        {
            "app": ["python", "-m", "uvicorn", "shop.main:api", "--app-dir", "src", "--port", PORT],
            "path": "/v1/bot/ask",
            "input": {"question": QUERY},
        },
    ),
    "flask": (
        {
            "web.py": """
                from flask import Flask, request
                app = Flask(__name__)
                @app.route("/chat", methods=["POST"])
                def chat():
                    return request.json["message"]
            """
        },
        {
            "app": ["python", "-m", "flask", "--app", "web.py:app", "run", "--port", PORT],
            "path": "/chat",
            "input": {"message": QUERY},
        },
    ),
    "express": (
        {
            "main.js": "const bot = require('./bot')\napp.use('/api', bot)\napp.listen(process.env.APP_PORT)",
            "bot.js": "const r = require('express').Router()\nr.post('/ask', (req) => { const { q } = req.body })",
        },
        {"app": ["node", "main.js"], "env": {"APP_PORT": PORT}, "path": "/api/ask", "input": {"q": QUERY}},
    ),
    "hono": (
        {"a.ts": "import {Hono} from 'hono'\na.post('/chat', c => {const {text} = await c.req.json()})\nserve(a)"},
        {"app": ["npx", "tsx", "a.ts"], "env": {"PORT": PORT}, "path": "/chat", "input": {"text": QUERY}},
    ),
    "next": (
        {"web/app/(x)/api/chat/route.ts": "export async function POST(r) { const { messages } = await r.json() }"},
        {"app": ["npx", "next", "dev", "web", "--port", PORT], "path": "/api/chat", "input": MESSAGES},
    ),
    "script": (
        {"pyproject.toml": "[project.scripts]\nbot = 'bot:main'", "bot.py": "def main(): ..."},
        {"app": ["python", "-c", "from bot import main; raise SystemExit(main())", QUERY]},
    ),
    "bin": (
        {"package.json": {"bin": {"bot": "./dist/cli.mjs"}}, "src/cli.ts": "run()", "dist/cli.mjs": "run()"},
        {"app": ["npx", "tsx", "src/cli.ts", QUERY]},
    ),
    "npm script": (
        {"package.json": {"scripts": {"start": "node bot.js", "lint": "node lint.js"}}, "bot.js": "", "lint.js": ""},
        {"app": ["node", "bot.js", QUERY]},
    ),
    "function": ({"a.ts": "export async function answer(question: string) {}"}, {"app": "a.ts:answer"}),
}


@pytest.mark.parametrize("kind", APPS)
def test_an_app_is_proposed_and_its_suite_loads(project, kind):
    files, expected = APPS[kind]
    done, suites = scanned(project, files, "--all", "--target", "openai:m", "--base-url", "http://127.0.0.1:1")
    assert suites == {"app": expected}
    assert "golden/app/" in done.last_line
    project("init", "--scan").expect(0, "names all of these already")
    project.config(all_uncommented(project)).write("golden/app/a.yaml", "- {query: q, expected_intent: ok}")
    project("lint").expect(0)


def test_a_script_that_uncomments_prompts_leaves_the_app_alone(project):
    scanned(project, APPS["function"][0] | {"a.py": "PROMPT = 'You are the one who answers all the mail.'"})
    assert list(tomllib.loads(uncommented(project))["suites"]) == ["a"]


def test_five_prompts_come_the_best_first_and_all_adds_the_rest(project):
    pieces = "".join(f"T{n}_TEMPLATE = 'Here is one more of the small pieces.'\n" for n in range(6))
    done, suites = scanned(project, {"a.py": pieces, "z.py": "SYSTEM = 'You are a judge, and you must be fair.'"})
    assert [suite["prompt"] for suite in suites.values()][:2] == ["z.py:SYSTEM", "a.py:T0_TEMPLATE"]
    assert len(suites) == 5 and "--all` also lists 2 more prompts" in done.text
    assert len(scanned(project, {}, "--all")[1]) == 7
    project("init", "--all").expect(2, "--all needs --scan")


def test_typescript_skills_and_tool_lists_become_suites_that_run(project, server):
    tool = {"name": "refund", "description": "Pay back.", "inputSchema": {"type": "object", "properties": {}}}
    files = {
        "src/bot.tsx": """
            export const bot = new Agent({ instructions: `Sort all the mail that comes to ${shop} today.` });
            const errorMessages = { a: "Something went wrong, so please try it again." };
            let p = `You are the one who writes to all our customers, and who then signs as ${vip ? a : b} just below.`;
        """,
        "package.json": {"scripts": {"prompt": "echo one two three four five six"}},
        ".claude/skills/pdf/SKILL.md": "---\nname: pdf\n---\nFill in {{forms}}.",
        "AGENTS.md": "Run the tests.",
        "mcp.json": {"result": {"tools": [tool]}},
    }
    project.git("init", "-q")
    done, suites = scanned(project, files, "--target", "openai:m", "--base-url", server.url)
    assert re.search(r"src/bot.tsx:3 +code", done.text)
    assert {suite["prompt"] for suite in suites.values()} == {"src/bot.tsx:bot.instructions", *list(files)[2:]}
    for name in suites:
        project.write(f"golden/{name}/a.yaml", "- {query: q, expected_intent: ok, vars: {shop: Acme}}")
    project.config(all_uncommented(project))("run").expect(0)
    sent = json.dumps([call.body for call in server.calls])
    assert "comes to Acme today" in sent and "Fill in {{forms}}." in sent
    assert json.dumps({"name": "refund", "description": "Pay back.", "parameters": tool["inputSchema"]}) in sent


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_use_switches_one_suite_on_at_a_time(project, end):
    project.write("a.py", "PROMPT = 'You are the one who answers all the mail.'")
    project.write("bot.py", "def answer(question): ...").config(f"strict = true{end}".encode())
    project("init", "--use").expect(2, "--use needs --scan")
    project("init", "--scan", "--use", "ap").expect(2, "no suite named 'ap'", "app")
    assert project.read("prompt-regress.toml") == "strict = true\n"
    project("init", "--scan", "--use").expect(0, "commented out: a.", "golden/app/")
    assert tomllib.loads(project.read("prompt-regress.toml"))["suites"] == {"app": {"app": "bot.py:answer"}}
    project("init", "--scan", "--use", "a").expect(0, "golden/a/")
    assert tomllib.loads(project.read("prompt-regress.toml"))["suites"]["a"]["prompt"] == "a.py:PROMPT"
    project.config(project.read("prompt-regress.toml") + '# [suites.a]\n# prompt = "old.txt"\n')
    project("init", "--scan", "--use").expect(2, "switched on already")


def test_a_judge_shares_the_server_only_if_it_has_the_same_api(project):
    project("init", "--judge", "openai:j").expect(2, "needs two models")
    for api, url in (("openai", "http://127.0.0.1:1"), ("anthropic", None)):
        project("init", api, "--target", "openai:m", "--judge", f"{api}:j", "--base-url", "http://127.0.0.1:1").expect(
            0
        )
        config = tomllib.loads(project.read(f"{api}/prompt-regress.toml"))
        judge = config["targets"][config["judge"]]
        assert (judge["api"], judge["model"], judge.get("base_url")) == (api, "j", url)
    project("init", "openai", "--target", "openai:m", "--judge", "openai:k").expect(2, "Set judge in its config")


def test_prompts_called_instructions_are_named_after_their_files(project):
    for name in ("billing", "research"):
        project.write(f"agents/{name}.py", f"instructions = 'You are a helpful assistant for {name} and nothing else.'")
    project("init", "--scan").expect(0, "Prompts, with the syntax of their variables")
    assert sorted(tomllib.loads(uncommented(project))["suites"]) == ["billing", "research"]


def test_a_target_that_is_not_written_is_not_dropped_in_silence(project):
    project.config("strict = true")("init", "--scan", "--target", "openai:m").expect(0, "--target was not written")


def test_no_suite_takes_the_place_of_a_working_project(project):
    project.scores(a="pp").write("bot.py", 'SYSTEM_PROMPT = "You are a helpful assistant. Answer in one sentence."')
    project("init", "--scan", "--use").expect(2, "has cases but no suites")
    project("run").expect(0)
