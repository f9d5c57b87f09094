"""Which variables an app gets, and where its calls would go. Those with a server are the only ones to send any."""

import os

import pytest

from prompt_regress.app import routes
from prompt_regress.app.secrets import PLACEHOLDER, without_keys
from prompt_regress.domain import HttpRequest, Request, Target
from prompt_regress.net.environment import Environment
from prompt_regress.providers import GATEWAYS, UPSTREAMS, provider_for
from tests.support.apps import with_body
from tests.support.project import PUPPET
from tests.support.providers import SAMPLES, ollama_chat
from tests.support.server import Http

GPT = Target("gpt", "openai", {}, {})


@pytest.fixture
def variables(monkeypatch):
    monkeypatch.setattr(os, "environ", {"OPENAI_API_KEY": "openai-key"})
    return os.environ


def target(api="openai", key="", **settings):
    return Target("t", api, settings, {}, api_key_env=key)


def given(outer=None, main=GPT, **upstreams):
    return routes.app_environment(without_keys(outer or {}, []), "RELAY", main, upstreams)


def addressed(route, path, chosen, **headers):
    request = routes.normalised(HttpRequest("POST", route, path, headers, b"{}"))
    return routes.addressed(request, chosen, Environment("t"))


def test_each_upstream_has_a_route():
    assert {*routes.routes(), "embeddings"} == set(UPSTREAMS)


def test_an_app_finds_no_provider_that_the_config_does_not_name():
    assert {name.partition("_")[0] for name in given()} == {"OPENAI", "ANTHROPIC", "OLLAMA", "LITELLM"}
    assert given()["OPENAI_AGENTS_DISABLE_TRACING"] == "1"
    assert given(main=target("gemini"))["GOOGLE_GEMINI_BASE_URL"] == "RELAY/gemini"
    assert "GOOGLE_VERTEX_BASE_URL" not in given(main=target("gemini"))
    assert given(main=target("gemini", backend="vertex"))["GOOGLE_VERTEX_BASE_URL"] == "RELAY/vertex"


def test_only_a_models_key_is_kept_from_the_app():
    models = ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY", "GOOGLE_API_KEY")
    others = {name: f"real {name}" for name in ("AZURE_AI_SEARCH_API_KEY", "GOOGLE_MAPS_API_KEY")}
    environment = given({name: f"real {name}" for name in models} | others, azure=GPT, gemini=target("gemini"))
    assert environment.items() >= (dict.fromkeys(models, PLACEHOLDER) | others).items()


@pytest.mark.parametrize("gateway", GATEWAYS)
def test_no_gateways_key_reaches_the_app_even_if_the_config_does_not_name_it(gateway):
    variables = routes.routes()[gateway].keys
    environment = given({name: f"real {name}" for name in variables})
    assert [environment[name] for name in variables] == [PLACEHOLDER] * len(variables)


def test_openais_variables_give_way_to_azures():
    assert "OPENAI_BASE_URL" not in given({"OPENAI_BASE_URL": "own"}, azure=GPT)
    assert given(azure=GPT, openai=GPT)["OPENAI_BASE_URL"] == "RELAY/openai/v1"


def test_an_app_keeps_its_aws_identity_but_no_bearer_key():
    bedrock = target("bedrock", region="eu-west-1")
    bare = given({"AWS_BEARER_TOKEN_BEDROCK": "real"}, bedrock)
    assert (bare["AWS_ACCESS_KEY_ID"], bare["AWS_DEFAULT_REGION"]) == (PLACEHOLDER, "eu-west-1")
    assert "AWS_BEARER_TOKEN_BEDROCK" not in bare
    assert given({"AWS_ACCESS_KEY_ID": "own"}, bedrock)["AWS_ACCESS_KEY_ID"] == "own"
    assert not {"AWS_ACCESS_KEY_ID", "AWS_REGION"} & given({"AWS_PROFILE": "own"}, bedrock).keys()


@pytest.mark.parametrize("name", GATEWAYS)
def test_a_call_for_a_gateway_goes_there_with_its_key(variables, name):
    variables[f"{name.upper()}_API_KEY"] = "its-key"
    for path in ("/chat/completions", "/v1/chat/completions", "/openai/v1/chat/completions"):
        assert addressed(name, path, GPT) == (f"{GATEWAYS[name]}/chat/completions", {"authorization": "Bearer its-key"})


@pytest.mark.parametrize("end", ["", "/", "/openai/v1", "/openai/deployments/other?api-version=old"])
def test_azure_gets_the_apps_deployment_and_version(variables, end):
    variables["KEY"] = "its-key"
    path, chosen = "/deployments/d/chat/completions?api-version=1", target(key="KEY", base_url=f"https://r.test{end}")
    for route, prefix in (("azure", "/openai"), ("openai", "/v1")):
        found = addressed(route, prefix + path, chosen, **{"api-key": PLACEHOLDER})
        assert found == (f"https://r.test/openai{path}", {"api-key": "its-key"})


def test_another_server_or_model_can_stand_in_for_azures(variables):
    path = "/openai/deployments/d/chat/completions?api-version=1"
    assert addressed("azure", path, target(base_url="http://x.test/v1"))[0] == "http://x.test/v1/chat/completions"
    assert provider_for("openai").with_model(path, {}, "m", {}) == (path.replace("/d/", "/m/"), {"model": "m"})


def test_a_key_in_geminis_query_is_replaced_by_the_targets(variables):
    variables["GOOGLE_API_KEY"] = "its-key"
    path = "/v1/models/m:streamGenerateContent"
    url, headers = addressed("vertex", f"{path}?key=own&alt=sse", target("gemini"))
    assert (url, headers) == (f"https://aiplatform.googleapis.com{path}?alt=sse", {"x-goog-api-key": "its-key"})


def test_bedrock_is_asked_in_the_apps_region_with_our_signature_alone(variables):
    variables |= {"AWS_ACCESS_KEY_ID": "OURS", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "us-west-2"}
    theirs = {"authorization": "AWS4 Credential=THEIRS/20260101/eu-west-1/bedrock", "x-amz-security-token": "theirs"}
    url, headers = addressed("bedrock", "/model/m/converse", target("bedrock"), **theirs)
    assert url == "https://bedrock-runtime.eu-west-1.amazonaws.com/model/m/converse"
    assert headers.keys() == {"authorization", "x-amz-date"} and "Credential=OURS/" in headers["authorization"]


ASK_OLLAMA = """\
body = {"model": "m", "messages": [{"role": "user", "content": query}], "stream": False}
return post("/api/chat", body, "OLLAMA_HOST")["message"]["content"]"""


def test_a_call_to_ollama_is_a_gap_or_recorded_but_never_unnoticed(project, server):
    with_body(project, server, ASK_OLLAMA, cases=1).env["OLLAMA_HOST"] = server.url
    server.respond = lambda call: Http(200, ollama_chat([{"text": "ok"}]))
    project("run").expect(3, "the app makes ollama calls")
    assert server.calls == []
    project.replace("prompt-regress.toml", "[targets", 'upstream = {ollama = "ollama:m"}\n[targets')
    project("run").expect(0)
    project("run", "--offline").expect(0)
    assert [call.path for call in server.calls] == ["/api/chat"]


def test_embeddings_are_recorded_and_their_tokens_counted(project, server):
    source = f'post("/api/embed", {{"model": "e", "input": [query]}}, "OLLAMA_HOST")\n{ASK_OLLAMA}'
    with_body(project, server, source, cases=1, top='upstream = {ollama = "ollama:m"}').env["OLLAMA_HOST"] = server.url
    vectors = {"embeddings": [[1, 0]], "prompt_eval_count": 100}
    server.respond = lambda call: Http(200, vectors if "input" in call.body else ollama_chat([{"text": "ok"}]))
    assert project.json("run")["usage"]["tokens_in"] == 121
    project("run", "--offline").expect(0)


@pytest.mark.parametrize("api", ["gemini", "bedrock", "ollama"])
def test_a_simulator_or_another_model_answers_in_each_format(project, server, api):
    samples, provider = SAMPLES[api], provider_for(api)
    own = provider.write_request(Request.of("v1", "q0", {}), "own", {})
    path = samples.path.replace("m:8b", "own").replace("m%3A8b", "own")
    source = f"return json.dumps(post({path!r}, {own!r}, {samples.url_variable!r}))"
    with_body(project, server, source, cases=1, top=f'upstream = {{{api} = "simulator"}}')
    project.write("golden/cases.json", [{"query": "q0", "expected_patterns": '"ok"'}])
    project.write("simulators/default.py", PUPPET)("run").expect(0)
    project.replace("prompt-regress.toml", '"simulator"', f'"{api}:own"').env[samples.url_variable] = server.url
    server.respond = lambda call: Http(200, samples.reply([{"text": "ok"}]))
    project("run", "--target", f"{api}:m:8b").expect(0)
    assert [(call.path, provider.model(call.path, call.body)) for call in server.calls] == [(samples.path, "m:8b")]
