"""Google's generateContent, at the Gemini API and at Vertex AI."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any
from urllib.parse import quote, unquote

from prompt_regress.domain import Message, Original, Reply, Request, Target, ToolCall, ToolResult, parsed_arguments
from prompt_regress.errors import UserError
from prompt_regress.formats.values import dig
from prompt_regress.net.environment import Environment
from prompt_regress.providers import finish_reasons, shapes, streams
from prompt_regress.providers.attachments import files_of
from prompt_regress.providers.params import Layout
from prompt_regress.providers.provider import Address, ErrorInReply, Provider
from prompt_regress.providers.shapes import Body, ServerCall, listed, mapping, mappings, string, without
from prompt_regress.providers.tokens import count, with_tokens
from prompt_regress.providers.tools import function_of, is_built_in

_API = "gemini"
_CHAT = re.compile(r"/(?:models|tunedModels|endpoints)/([^/]+):(generateContent|streamGenerateContent)$")
_VERSION = r"/v\d(?:(?:alpha|beta)\d*)?"
_CONFIG = "generationConfig"
_LAYOUT = Layout(
    ("tools", "toolConfig", "safetySettings", "cachedContent", "labels", "serviceTier", "store", "modelArmorConfig"),
    {"maxTokens": (_CONFIG, "maxOutputTokens"), "stop": (_CONFIG, "stopSequences")},
    _CONFIG,
)
_FORMAT_KEYS = {"responseMimeType", "responseSchema", "responseJsonSchema"}
_NO_SIGNATURE = "skip_thought_signature_validator"  # Google's stand-in, for a call that no model made


class Gemini(Provider):
    PATH = ":generateContent"
    DEFAULT_URL = "https://generativelanguage.googleapis.com"
    URL_VARIABLES = dict.fromkeys(("GOOGLE_GEMINI_BASE_URL",), "")
    KEY_VARIABLES: tuple[str, ...] = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    CONTENT_KEYS = ("systemInstruction", "system_instruction", "contents")

    def address(self, target: Target, environment: Environment, path: str) -> Address:
        service = _Vertex() if is_vertex(target) else self
        if not re.match(f"(/upload)?{_VERSION}/", path):  # an application names the version itself
            version = target.settings.get("api_version", "v1beta1" if is_vertex(target) else "v1beta")
            path = f"/{version}{'/publishers/google' if is_vertex(target) else ''}{path}"
        url = re.sub(f"({_VERSION}){_VERSION}/", r"\1/", service.url(target, environment, path))  # base_url's wins
        variable = service.key_variable(target)
        return Address(url, {"x-goog-api-key": environment.read(variable, secret=True)} if variable else {})

    def chat_path(self, model: str) -> str:
        return _path_of(model) + self.PATH

    def is_chat(self, path: str) -> bool:
        return bool(_CHAT.search(path))

    def recognizes(self, request: Body, reply: Body) -> bool:
        return "contents" in request or "candidates" in reply

    def write_request(self, request: Request, model: str, params: Body) -> Body:
        system, messages = shapes.system_apart(request)
        body: Body = {"systemInstruction": {"parts": [{"text": system}]}} if system else {}
        body["contents"] = list(_contents(messages))
        body = _LAYOUT.with_params(body, _in_camel_case(params))
        if request.tools:
            functions = [_declaration(tool) for tool in request.tools if not is_built_in(tool)]
            declared = [{"functionDeclarations": functions}] if functions else []
            body["tools"] = [*declared, *filter(is_built_in, request.tools), *listed(body.get("tools"))]
        return body

    def with_schema(self, request: Request, name: str, schema: Body, params: Body) -> Request:
        if _FORMAT_KEYS & mapping(_LAYOUT.with_params({}, _in_camel_case(params)).get(_CONFIG)).keys():
            return request
        wishes = {"responseMimeType": "application/json", "responseJsonSchema": schema}
        return request._replace(params=request.params | wishes, wishes=wishes)

    def model(self, path: str, request: Body) -> str:
        return unquote(found[1]) if (found := _CHAT.search(shapes.bare(path))) else ""

    def with_model(self, path: str, request: Body, model: str, params: Body) -> tuple[str, Body]:
        if model:
            path = re.sub(r"/models/[^/?]+(?=:\w+/?(\?|$))", lambda _: _path_of(model), path, count=1)
        return path, _LAYOUT.with_params(_in_camel_case(request), _in_camel_case(params)) if params else request

    def wants_stream(self, path: str, request: Body) -> bool:
        return shapes.bare(path).endswith(":streamGenerateContent")

    def system(self, request: Body) -> str:
        return "\n".join(_texts(_parts(request.get(_system_key(request)))))

    def messages(self, request: Body) -> list[Message]:
        found: list[Message] = []
        for content in shapes.one_or_many(request.get("contents")):
            parts = _parts(content)
            results = [result for part in parts if (result := _field(part, "functionResponse"))]
            found += shapes.results_by_name(found, [(one.get("id"), one.get("name"), _output(one)) for one in results])
            role = "assistant" if mapping(content).get("role") == "model" else "user"
            found += shapes.spoken(role, "\n".join(_texts(parts)), _calls(parts))
        return found

    def with_first_line(self, request: Body, text: str) -> Body:
        key = _system_key(request)
        parts = shapes.with_line_before_blocks(_parts(request.get(key)), text)
        return {**request, key: {**mapping(request.get(key)), "parts": parts}}

    def read_reply(self, body: Body) -> Reply:
        parts = _parts(_candidate(body).get("content"))
        calls = (*_server_calls(_candidate(body)), *_calls(parts))
        reply = shapes.reply_with("".join(_texts(parts)), calls, Original(_API, parts))
        usage = mapping(body.get("usageMetadata"))
        counts = {
            "prompt_tokens": _sum(usage, "promptTokenCount", "toolUsePromptTokenCount"),
            "completion_tokens": _sum(usage, "candidatesTokenCount", "thoughtsTokenCount"),
            "cache_read_input_tokens": usage.get("cachedContentTokenCount"),
        }
        return with_tokens(reply, counts if usage else None)

    def finish_reason(self, body: Body) -> Any:
        is_blocked = mapping(body.get("promptFeedback")).get("blockReason")
        return "content_filter" if is_blocked else _candidate(body).get("finishReason")

    def flaw(self, body: Body) -> str:
        if not _candidate(body) and not self.finish_reason(body):
            raise ErrorInReply("the reply has no candidates")
        return finish_reasons.flaw(self.finish_reason(body))

    def write_reply(self, reply: Reply, request: Body) -> Body:
        text: list[Body] = [{"text": reply.prose}] if reply.prose or not reply.calls else []
        calls = shapes.calls_with_ids(reply, f"call_{shapes.stamp(reply, request.get('contents'))}")
        content = {"role": "model", "parts": [*text, *map(_call_part, calls)]}
        tokens_in, tokens_out = reply.tokens_in or 0, reply.tokens_out or 0
        usage = {"promptTokenCount": tokens_in, "candidatesTokenCount": tokens_out}
        return {
            "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
            "usageMetadata": {**usage, "totalTokenCount": tokens_in + tokens_out},
        }

    def embedding_path(self, target: Target, model: str) -> str:
        return _path_of(model) + (":predict" if is_vertex(target) else ":batchEmbedContents")

    def embedding_requests(self, target: Target, model: str, texts: list[str]) -> list[Body]:
        if is_vertex(target):
            return [{"instances": [{"content": text} for text in texts], "parameters": target.params}]
        shared = {"model": f"models/{model.removeprefix('models/')}", **target.params}
        return [{"requests": [{**shared, "content": {"parts": [{"text": text}]}} for text in texts]}]

    def read_embeddings(self, body: Body) -> tuple[list[Any], int | None]:
        if "predictions" in body:
            found = [mapping(prediction.get("embeddings")) for prediction in mappings(body["predictions"])]
            tokens = sum(count(dig(one, "statistics.token_count", None)) or 0 for one in found)
            return [one.get("values") for one in found], tokens or None
        vectors = [one.get("values") for one in mappings(body.get("embeddings"))]
        return vectors, count(dig(body, "usageMetadata.promptTokenCount", None))

    def is_stream(self, content: bytes) -> bool:
        return not content.lstrip().startswith((b"{", b"<"))

    def join_stream(self, stream: bytes) -> Body:
        body: Body = {}
        candidates: dict[int, Body] = {}
        for chunk in _chunks(stream):
            body |= without(chunk, "candidates")
            for piece in mappings(chunk.get("candidates")):
                candidate = candidates.setdefault(count(piece.get("index")) or 0, {})
                candidate |= without(piece, "content")
                if content := mapping(piece.get("content")):
                    candidate.setdefault("content", {**content, "parts": []})["parts"] += _parts(content)
        if not candidates and self.finish_reason(body):  # the prompt was blocked
            return body
        if not candidates or not all(candidate.get("finishReason") for candidate in candidates.values()):
            raise streams.broken_off()
        for content in (candidate["content"] for candidate in candidates.values() if "content" in candidate):
            content["parts"] = list(_merged(content["parts"]))
        return {**body, "candidates": [candidates[index] for index in sorted(candidates)]}

    def write_stream(self, body: Body, request: Body) -> bytes:
        return streams.data_event(body)


class _Vertex(Gemini):
    """Vertex AI differs from the Gemini API in where it is."""

    DEFAULT_URL = "https://aiplatform.googleapis.com"
    URL_VARIABLES = dict.fromkeys(("GOOGLE_VERTEX_BASE_URL",), "")
    KEY_VARIABLES = ("GOOGLE_API_KEY",)


def is_vertex(target: Target) -> bool:
    if (backend := target.settings.get("backend", "gemini")) not in ("gemini", "vertex"):
        raise UserError(f"the target {target.name!r} has the unknown backend {backend!r}", "Write gemini or vertex.")
    return bool(backend == "vertex")


def _path_of(model: str) -> str:
    return f"/models/{quote(model.removeprefix('models/'), safe='@:')}"


def _in_camel_case(fields: Body) -> Body:
    """Google takes both spellings of a key, but not both at once."""
    spelled = {re.sub("_([a-z])", lambda found: found[1].upper(), key): value for key, value in fields.items()}
    return spelled | ({_CONFIG: _in_camel_case(spelled[_CONFIG])} if mapping(spelled.get(_CONFIG)) else {})


def _field(part: Body, name: str) -> Body:
    return mapping(_in_camel_case(part).get(name))


def _system_key(request: Body) -> str:
    return "system_instruction" if "system_instruction" in request else "systemInstruction"


def _candidate(body: Body) -> Body:
    return next(iter(mappings(body.get("candidates"))), {})


def _parts(content: Any) -> list[Body]:
    """Logs and hand-written calls have a text, or one part, where the format has a list."""
    parts = shapes.one_or_many(content.get("parts") if isinstance(content, dict) else content)
    return mappings([{"text": part} if isinstance(part, str) else part for part in parts])


def _texts(parts: list[Body]) -> list[str]:
    return shapes.texts([part for part in parts if not part.get("thought")])


def _sum(usage: Body, *keys: str) -> int:
    return sum(count(usage.get(key)) or 0 for key in keys)


def _calls(parts: list[Body]) -> tuple[ToolCall, ...]:
    calls = [call for part in parts if (call := _field(part, "functionCall"))]
    return shapes.identified((call.get("id"), call.get("name"), call.get("args")) for call in calls)


def _server_calls(candidate: Body) -> Iterator[ToolCall]:
    for part in _parts(candidate.get("content")):
        if code := mapping(part.get("executableCode")):
            yield ServerCall("", "code_execution", code)
        elif call := mapping(part.get("toolCall")):
            yield ServerCall(string(call.get("id")), string(call.get("toolType")).lower(), mapping(call.get("args")))
    if queries := dig(candidate, "groundingMetadata.webSearchQueries", None):
        yield ServerCall("", "google_search", {"queries": queries})
    if pages := mappings(dig(candidate, "urlContextMetadata.urlMetadata", None)):
        yield ServerCall("", "url_context", {"urls": [page.get("retrievedUrl") for page in pages]})


def _output(result: Body) -> str:
    match result.get("response"):
        case {"output": str(text), **rest} | {"result": str(text), **rest} if not rest:
            return text
    return json.dumps(result.get("response"), ensure_ascii=False)


def _declaration(tool: Body) -> Body:
    return without(function_of(tool, "parametersJsonSchema"), "strict")


def _call_part(call: ToolCall) -> Body:
    arguments = mapping(parsed_arguments(call.arguments))
    return {"functionCall": {**shapes.own_id(call.id, "id"), "name": call.name, "args": arguments}}


def _contents(messages: list[Message]) -> Iterator[Body]:
    """The results of one reply's calls share a turn of the user, and name their functions."""
    names: dict[str, str] = {}
    for are_results, group in groupby(messages, lambda message: message.role == "tool"):
        if are_results:
            results = [
                {
                    **shapes.own_id(part.call_id, "id"),
                    "name": names.get(part.call_id),
                    "response": {"output": part.text},
                }
                for message in group
                for part in message.parts
                if isinstance(part, ToolResult)
            ]
            yield {"role": "user", "parts": [{"functionResponse": result} for result in results]}
        else:
            for message in group:
                names |= {call.id: call.name for call in message.calls}
                yield {"role": "model" if message.role == "assistant" else "user", "parts": _written_parts(message)}


def _written_parts(message: Message) -> Any:
    if message.original and message.original.api == _API:
        return message.original.content
    files = [{"inlineData": {"mimeType": file.media_type, "data": file.data}} for file in files_of(message)]
    calls = list(map(_call_part, message.calls))
    if calls:
        calls[0]["thoughtSignature"] = _NO_SIGNATURE
    return [*files, *([{"text": message.text}] if message.text or not calls else []), *calls]


def _chunks(stream: bytes) -> Iterable[Body]:
    """Without `alt=sse`, a stream is one JSON list."""
    if not stream.lstrip().startswith(b"["):
        return streams.payloads(stream)
    return map(streams.checked, mappings(streams.parsed(stream)))


def _merged(parts: list[Body]) -> Iterator[Body]:
    """Pieces of one text become one part. A part with a signature must go back as it came."""

    def kind(part: Body) -> bool | None:
        is_plain = isinstance(part.get("text"), str) and part.keys() <= {"text", "thought"}
        return bool(part.get("thought")) if is_plain else None

    for is_thought, group in groupby(parts, kind):
        pieces = list(group)
        yield from pieces if is_thought is None else [{**pieces[0], "text": "".join(one["text"] for one in pieces)}]
