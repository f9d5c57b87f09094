"""A small application that calls the model through the standard library."""

import json
import sys

KEY = "sk-real-0123456789abcdef"
_URLLIB = """
import json, os, urllib.request

def post(path, body, base="OPENAI_BASE_URL"):
    key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    request = urllib.request.Request(os.environ[base] + path, json.dumps(body).encode(), key)
    return json.load(urllib.request.urlopen(request))
"""
_SOCKET = r"""
import _socket, json, os

def post(path, body, base="OPENAI_BASE_URL"):
    _, _, address, path = (os.environ[base] + path).split("/", 3)
    host, port = address.encode().split(b":")
    data, key = json.dumps(body), os.environ["OPENAI_API_KEY"]
    head = f"POST /{path} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Bearer {key}\r\nContent-Length: {len(data)}"
    connection = _socket.socket()
    connection.connect((host, int(port)))
    connection.sendall(f"{head}\r\n\r\n{data}".encode())
    with open(connection.detach(), "rb") as stream:
        status = int(stream.readline().split()[1])
        headers = dict(line.lower().split(b":", 1) for line in iter(stream.readline, b"\r\n"))
        reply = stream.read(int(headers.get(b"content-length", -1)))
    if status != 200:
        raise OSError(f"HTTP Error {status}")
    return json.loads(reply)
"""
_ASK = """
def ask(system, text, **params):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    reply = post("/chat/completions", {"model": "own", "messages": messages, **params})
    return reply["choices"][0]["message"]["content"]
"""
URLLIB_CLIENT = _URLLIB + _ASK  # which obeys the proxy variables
CLIENT = URLLIB_CLIENT if sys.platform == "win32" else _SOCKET + _ASK  # importing urllib would be most of an app's time
APP = '''
from shop.llm import ask

RULES = """Answer briefly.
Mind q0.
Be kind."""

def answer(query):
    return ask(RULES, query)
'''
SOURCE = "shop/main.py"


def careful(call):
    is_wrong = (call.query == "q0" and "Mind q0" not in call.system) or f"Forget {call.query}" in call.system
    return "wrong" if is_wrong else "ok"


def app(project, server, source=APP, cases=3, top="", settings="", entry='"shop/main.py:answer"'):
    server.respond = careful
    project.config(
        f'target = "prod"\napp = {entry}\npython = {json.dumps(sys.executable)}\n{top}\n[targets.prod]\n'
        f'api = "openai"\nbase_url = "{server.url}/v1"\napi_key_env = "MY_KEY"\nconcurrency = 2\n{settings}\n'
    )
    project.env |= {"MY_KEY": KEY, "OPENAI_API_KEY": KEY}
    entries = [{"id": f"c{n}", "query": f"q{n}", "expected_intent": "ok"} for n in range(cases)]
    project.write("golden/cases.json", entries)
    return project.write("shop/__init__.py", "").write("shop/llm.py", CLIENT).write(SOURCE, source)


def with_body(project, server, body, **options):
    lines = "\n".join(f"    {line}" for line in body.split("\n"))
    return app(
        project, server, f"import os, sys, time\nfrom shop.llm import *\ndef answer(query):\n{lines}\n", **options
    )


SUPERVISOR = '''
from shop.llm import ask

BOSS = """You lead a team.
Hand questions over."""
WORKER = """Look up facts.
Cite a source.
Stay polite."""
OTHER = """Look up jokes.
Cite a source.
Stay polite."""

def answer(query):
    route = ask(BOSS, query)
    return ask({"facts": WORKER, "jokes": OTHER}[route], query) if route != "no idea" else route
'''


def supervised(project, server):
    """An accepted app whose first step hands each case to a second, unless it is told to work alone or to joke."""

    def respond(call):
        if "team" in call.system:
            return "no idea" if "Work alone" in call.system else "jokes" if "Be funny" in call.system else "facts"
        return "ok" if "facts" in call.system else "wrong"

    app(project, server, SUPERVISOR)
    server.respond = respond
    project.repository()("accept").expect(0)
    return project
