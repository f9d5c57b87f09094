"""The relay passes calls through, and replays their bytes. tests/app/test_clients.py has the real SDKs."""

import hashlib
import json
import os
import random
import time

import pytest

from tests.support.apps import KEY, SOURCE, URLLIB_CLIENT, app, with_body
from tests.support.server import Http, chat, refusal

RAW = """
import gzip, hashlib, json, os, time, urllib.error, urllib.request
def send(path, body=None, base="OPENAI_BASE_URL", method=None, **headers):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers["Authorization"] = "Bearer " + os.environ["OPENAI_API_KEY"]
    request = urllib.request.Request(os.environ[base] + path, data, headers, method=method)
    try:
        return urllib.request.urlopen(request).read()
    except urllib.error.HTTPError as error:
        if error.code != 404:
            raise
        return b"not there"
def said(query):
    return {"model": "own", "messages": [{"role": "user", "content": query}]}
"""


def raw_app(project, server, body, **options):
    with_body(project, server, body, **{"cases": 1, **options}).write("shop/llm.py", URLLIB_CLIENT + RAW)
    return project.write("golden/cases.json", [{"id": "c0", "query": "q0", "min_length": 1}])


def reply_of(project, *flags):
    case = project.case(*flags, version="current")
    assert case["status"] == "pass", case
    return case["reply"]


def events(*payloads):
    return b"".join(b"data: " + json.dumps(one).encode() + b"\n\n" for one in payloads) + b"data: [DONE]\n\n"


def delta(text, finish=None):
    return {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]}


def test_the_provider_gets_the_apps_own_bytes_path_and_headers_with_the_real_key(project, server):
    body = """body = gzip.compress(b'{ "model":"own",\\n"messages":[] }', mtime=0)
return send('/chat/completions?beta=true', body, content_encoding='gzip', x_own='kept').decode()"""
    raw_app(project, server, body)
    server.respond = lambda call: Http(200, b'{"choices": [{"message": {"content":"ok"}}],   "x": 1}')
    assert (
        reply_of(project) == reply_of(project, "--offline") == '{"choices": [{"message": {"content":"ok"}}],   "x": 1}'
    )
    (call,) = server.calls
    assert (call.path, call.headers["x-own"], call.headers["Content-Encoding"]) == (
        "/v1/chat/completions?beta=true",
        "kept",
        "gzip",
    )
    assert (call.headers["Authorization"], call.body) == (f"Bearer {KEY}", {"model": "own", "messages": []})


def test_a_header_that_changes_the_reply_is_forwarded_and_makes_a_new_request(project, server):
    body = """headers = dict(anthropic_version='2026-10-21', x_run=str(time.time()))
return send('/v1/messages', said(query), 'ANTHROPIC_BASE_URL', **headers).decode()"""
    raw_app(project, server, body).replace("prompt-regress.toml", '"openai"', '"anthropic"')
    server.respond = lambda call: Http(200, {"content": [{"type": "text", "text": "ok"}]})
    project("accept").expect(0)
    project("run", "--offline").expect(0)
    project.replace(SOURCE, "x_run=", "anthropic_beta='x', x_run=")("run", "--offline").expect(3, "anthropic-beta")
    project("run").expect(0)
    assert [(call.headers["anthropic-version"], call.headers["anthropic-beta"]) for call in server.calls] == [
        ("2026-10-21", None),
        ("2026-10-21", "x"),
    ]


def test_a_long_stream_with_a_cut_off_call_comes_as_it_was_sent(project, server):
    cut = {
        "choices": [
            {"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"name": "f", "arguments": '{"a'}}]}}
        ]
    }
    stream = b": note\n\n" + events(*[delta("word ") | {"padding": "x" * 250}] * 40_000, cut, delta("", "length"))
    raw_app(
        project, server, "return hashlib.sha1(send('/chat/completions', said(query) | {'stream': True})).hexdigest()"
    )
    server.respond = lambda call: Http(200, stream, {"Content-Type": "text/event-stream"})
    assert len(stream) > 10**7
    assert reply_of(project) == reply_of(project, "--offline") == hashlib.sha1(stream).hexdigest()
    assert sum(file.stat().st_size for file in project.stored_files("recordings")) < len(stream) / 50


def test_a_key_that_a_stream_gives_in_pieces_is_not_stored(project, server):
    raw_app(project, server, "return send('/chat/completions', said(query) | {'stream': True}).decode()")
    server.respond = lambda call: Http(200, events(delta(KEY[:9]), delta(KEY[9:], "stop")))
    assert "[redacted]" in reply_of(project)
    assert KEY[9:] not in project.stored_files("recordings")[0].read_text()


def test_side_calls_are_recorded_and_are_no_steps(project, server):
    body = """found = [send('/models'), send('/moderations', {'input': query}), send('/nothing')]
found.append(send('/files/1', method='DELETE'))
ask('s', query)
return b' '.join(found).decode()"""
    raw_app(project, server, body)
    server.respond = lambda call: {"/v1/nothing": Http(404, b"no"), "/v1/chat/completions": "ok"}.get(
        call.path, Http(200, call.path.encode())
    )
    assert reply_of(project) == reply_of(project, "--offline") == "/v1/models /v1/moderations not there /v1/files/1"
    assert len(server.calls) == 5
    assert [item["kind"] for item in project.json("show", "c0")["transcript"]].count("model") == 1
    project.replace(SOURCE, "/models", "/other")("run", "--offline").expect(
        3, "no recording of the app's GET openai/other"
    )


def test_each_case_gets_a_conversation_of_its_own(project, server):
    raw_app(project, server, "return ask('s', query) and send('/conversations', {}).decode()")
    project.write("golden/cases.json", [{"query": query, "min_length": 1} for query in "ab"])
    server.respond = lambda call: Http(200, {"id": call.number}) if "conv" in call.path else "ok"
    assert len({case["reply"] for case in project.cases(version="current").values()}) == 2


def test_embeddings_are_stored_compactly(project, server):
    luck = random.Random(1)
    vectors = json.dumps({"data": [{"embedding": [round(luck.gauss(0, 0.02), 9) for _ in range(3072)]}]}, indent=2)
    raw_app(project, server, "return ask('s', query) and str(len(send('/embeddings', {'input': query})))")
    server.respond = lambda call: Http(200, vectors.encode()) if "embed" in call.path else "ok"
    assert reply_of(project) == reply_of(project, "--offline") == str(len(vectors))
    assert project.stored_files("recordings")[0].stat().st_size < len(vectors) / 2.5


def test_a_service_gets_the_apps_credentials_and_replays_without_them(project, server):
    body = """token = os.environ.get('SEARCH_TOKEN', 'none')
found = send(f'/find?q={query}&api_key={token}', base='SEARCH_URL', x_token=token).decode()
return ask('Use ' + found, query) and found"""
    raw_app(project, server, body, top=f'services = {{ SEARCH_URL = "{server.url}/index" }}')
    server.respond = lambda call: Http(200, b"a document") if "find" in call.path else "ok"
    project("accept", SEARCH_TOKEN="search-0123456789").expect(0)
    assert (server.calls[0].path, server.calls[0].headers["x-token"]) == (
        "/index/find?q=q0&api_key=search-0123456789",
        "search-0123456789",
    )
    assert KEY not in str(server.calls[0].headers)
    assert reply_of(project, "--offline") == "a document"
    assert not any("search-0123" in file.read_text() for file in project.stored_files(""))


def test_a_case_is_asked_anew_if_the_provider_has_forgotten_a_replayed_id(project, server):
    known = set()

    def respond(call):
        if call.body.get("previous_response_id", "") not in {"", *known}:
            return refusal(400, "Previous response not found.", code="previous_response_not_found")
        known.add(id := f"resp_{call.number:08}")
        return Http(200, {"id": id, "output": []})

    body = """first = post('/responses', {'model': 'own', 'input': query})
return post('/responses', {'model': 'own', 'input': 'Go on.', 'previous_response_id': first['id']})['id']"""
    raw_app(project, server, body)
    server.respond = respond
    reply_of(project)
    known.clear()
    assert reply_of(project.replace(SOURCE, "Go on.", "Continue.")) == reply_of(project, "--offline") == "resp_00000004"


def test_a_retry_loop_does_not_hold_up_a_missing_recording(project, server):
    loop = "open('asked', 'a').write('x')\n"
    loop += "while True:\n    try: return ask('s', query)\n    except OSError: time.sleep(0.5)"
    with_body(
        project, server, loop.replace("'asked'", repr(str(project.root.parent / "asked"))), settings="timeout = 600"
    )
    project.git("init", "-q")
    project.git("add", "-A")
    project("run", "--staged").expect(3, "no recording of the app's request")
    assert (project.root.parent / "asked").read_text() == "x"


def test_a_call_after_the_app_has_returned_is_named_and_belongs_to_its_case(project, server):
    body = "import threading\nthreading.Timer(0.02, ask, ['Title.', query]).start()\nreturn ask('Mind q0', query)"
    with_body(project, server, body)("run").expect(0, "after it has returned")
    project("run", "--offline").expect(0, "6 replayed", "after it has returned")


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("top_p=1", "top_p=0.9", "the field top_p: 1 became 0.9"),
        ("top_p=1", "top_p=1, seed=3", "the field seed (3) was added"),
        ('"role": "user",', '"role": "user", "name": "n",', "the field messages.1.name"),
    ],
)
def test_a_missing_recording_names_the_field_that_differs(project, server, old, new, phrase):
    with_body(project, server, "return ask('Mind q0', query, top_p=1)", cases=1)("accept").expect(0)
    project.replace(SOURCE if "top_p" in old else "shop/llm.py", old, new)("run", "--offline").expect(3, phrase)


def test_what_is_stored_grows_linearly_with_the_steps(project, server):
    agent = """
        from shop.llm import post
        def answer(query, steps):
            messages = [{"role": "system", "content": "Rules. " * 50}, {"role": "user", "content": query}]
            for step in range(steps):
                reply = post("/chat/completions", {"model": "own", "messages": messages})["choices"][0]["message"]
                messages += [reply, {"role": "user", "content": f"Result {step} of {query}. " * 40}]
            return "ok"
    """
    app(project, server, agent)
    server.respond, sizes = lambda call: chat(f"step {len(call.body['messages'])}"), []
    for steps in (5, 50):
        project.write("golden/cases.json", [{"id": "c0", "query": "q", "vars": {"steps": steps}, "min_length": 1}])
        project("accept", "--force").expect(0)
        sizes.append(sum(file.stat().st_size for file in project.stored_files("")))
    assert sizes[1] <= 12 * sizes[0]
    assert "Result 48 of q." in project("show", "c0").out and not project.json("diff", "--offline")["broken"]


def with_service(project, server, body, answer, cases=1):
    get = """import urllib.request
def get(path, **headers):
    return urllib.request.urlopen(urllib.request.Request(os.environ['SHOP'] + path, None, headers)).read().decode()
"""
    with_body(project, server, get + body, cases=cases, top=f'services = {{ SHOP = "{server.url}/shop" }}')
    server.respond = lambda call: answer(call) if call.path.startswith("/shop") else "ok"
    return project


def test_a_header_that_selects_what_a_service_gives_makes_another_request(project, server):
    body = "return ask(get('/orders', customer=query, range='0-9'), query)"
    with_service(project, server, body, lambda call: Http(200, call.headers["customer"].encode()), cases=2)
    project("accept").expect(0)
    assert {(call.system, call.query) for call in server.calls if call.body} == {("q0", "q0"), ("q1", "q1")}
    project.replace(SOURCE, "0-9", "0-1")("diff", "--offline").expect(3)


def test_a_credential_that_a_service_sends_back_is_not_stored(project, server):
    def echo(call):
        return Http(200, {"you": call.headers["authorization"]}, {"Link": f"<{call.path}&page=2>"})

    body = "get('/find?api_key=first-' + 'secret', authorization='Bearer second-' + 'secret')\nreturn ask('x', query)"
    with_service(project, server, body, echo)("accept").expect(0)
    stored = "".join(file.read_text() for file in project.stored_files(""))
    assert "page=2" in stored
    assert "-secret" not in stored


def test_a_link_to_a_service_in_a_prompt_replays(project, server):
    with_service(project, server, "return ask(f'Cite {os.environ[\"SHOP\"]}/doc/1', query)", None)
    project("accept").expect(0)
    project("diff", "--offline").expect(0)


def test_the_token_of_a_page_is_no_credential(project, server):
    body = "return ask(get('/orders?pageToken=' + query), query)"
    with_service(project, server, body, lambda call: Http(200, call.path[-2:].encode()), cases=2)("accept").expect(0)
    assert {(call.system, call.query) for call in server.calls if call.body} == {("q0", "q0"), ("q1", "q1")}


def test_an_edit_to_a_sort_key_is_another_request(project, server):
    body = "return ask(get('/find?sort_key=price'), query)"
    with_service(project, server, body, lambda call: Http(200, {}))("accept").expect(0)
    project.replace(SOURCE, "price", "name")("diff", "--offline").expect(3)


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_service_that_redirects_is_followed_through_the_relay(project, server, is_absolute):
    def moved(call):
        return (
            Http(307, b"", {"Location": server.url * is_absolute + "/shop/b/"}) if "old" in call.path else Http(200, {})
        )

    with_service(project, server, "return ask(get('/a/old'), query)", moved)("accept").expect(0)
    server.calls.clear()
    project("run", "--offline").expect(0)
    assert not server.calls


@pytest.mark.skipif(os.name == "nt", reason="sets TZ")
def test_a_date_in_a_call_to_a_service_replays_although_it_was_todays(project, server):
    with_service(project, server, "return ask(get('/day/' + os.environ['DAY']), query)", lambda call: Http(200, {}))
    project.env["DAY"] = time.strftime("%Y-%m-%d", time.gmtime(time.time() + 14 * 3600))
    project("accept", TZ="AAA-14").expect(0)
    project("run", "--offline", TZ="BBB+12").expect(0)


def test_a_token_that_a_service_issues_reaches_the_app_and_no_file(project, server):
    body = """token = json.loads(send('/token', {}, 'SHOP'))['access_token']
return ask('s', query) and send('/find', base='SHOP', x_token=token).decode()"""
    raw_app(project, server, body, top=f'services = {{ SHOP = "{server.url}" }}')
    answers = {"/token": Http(200, {"access_token": "issued-0123456789"}), "/v1/chat/completions": "ok"}
    server.respond = lambda call: (
        answers.get(call.path) or Http(200 if "issued" in call.headers["x-token"] else 401, b"x")
    )
    assert reply_of(project) == reply_of(project, "--offline") == reply_of(project.replace(SOURCE, "/find", "/seek"))
    assert not any("issued" in file.read_text() for file in project.stored_files(""))


def test_what_a_service_says_after_a_case_has_changed_it_is_that_cases_own(project, server):
    body = "send('/add', {'item': query}, 'SHOP')\nreturn ask('s', query) and send('/cart', base='SHOP').decode()"
    raw_app(project, server, body, top=f'services = {{ SHOP = "{server.url}" }}')
    project.replace("prompt-regress.toml", "concurrency = 2", "concurrency = 1")
    project.write("golden/cases.json", [{"query": query, "expected_output": query} for query in "ab"])

    def respond(call):
        added = [one.body["item"] for one in server.calls if one.path == "/add"]
        return "ok" if "chat" in call.path else Http(200, added[-1].encode())

    server.respond = respond
    project("run").expect(0, "100.0%")
    project("run", "--offline").expect(0, "100.0%")


def test_a_client_that_ignores_no_proxy_gets_a_tunnel_to_the_relay(project, server):
    body = """import http.client
_, _, address, path = os.environ['OPENAI_BASE_URL'].split('/', 3)
connection = http.client.HTTPConnection(address)
connection.set_tunnel(address)
connection.request('POST', f'/{path}/chat/completions', json.dumps(said(query)))
return str(connection.getresponse().status)"""
    assert reply_of(raw_app(project, server, body)) == reply_of(project, "--offline") == "200"
