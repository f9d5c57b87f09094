"""An agent with one tool, written for each Python client. It knows nothing of the gate.

As a program, it answers each line of JSON with one.
"""

import asyncio
import json
import sys
from functools import partial
from importlib import import_module

SYSTEM = "You report the weather."
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
FUNCTION = {"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}
GPT, CLAUDE, AZURE_VERSION = "gpt-5", "claude-test", "2025-04-01-preview"


def weather(city: str) -> str:
    """The weather in a city."""
    return f"21 °C in {city}"


async def openai_chat(gpt, query, streamed):
    tools = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA, "strict": True}}]
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": query}]
    while True:
        request = {"model": GPT, "messages": messages, "tools": tools}
        if streamed:
            with gpt.chat.completions.stream(**request) as stream:
                message = stream.get_final_completion().choices[0].message
        else:
            message = gpt.chat.completions.create(**request).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


async def openai_responses(gpt, query, streamed):
    tools = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
    items = [{"role": "user", "content": query}]
    while True:
        request = {"model": GPT, "instructions": SYSTEM, "input": items, "tools": tools}
        if streamed:
            with gpt.responses.stream(**request) as stream:
                text = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
                response = stream.get_final_response()
        else:
            response = gpt.responses.create(**request)
            text = response.output_text
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return text
        items += response.output
        for call in calls:
            result = weather(**json.loads(call.arguments))
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": result})


async def anthropic_messages(claude, query, streamed):
    tools = [{"name": "weather", "input_schema": SCHEMA}]
    messages = [{"role": "user", "content": query}]
    while True:
        request = {"model": CLAUDE, "max_tokens": 2000, "system": SYSTEM, "messages": messages, "tools": tools}
        if streamed:
            with claude.messages.stream(**request) as stream:
                message = stream.get_final_message()
        else:
            message = claude.messages.create(**request)
        if message.stop_reason != "tool_use":
            return "".join(block.text for block in message.content if block.type == "text")
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": weather(**block.input)}
            for block in message.content
            if block.type == "tool_use"
        ]
        messages += [{"role": "assistant", "content": message.content}, {"role": "user", "content": results}]


async def langchain(model, query, streamed):
    model = model.bind_tools([weather])
    messages = [("system", SYSTEM), ("user", query)]
    while True:
        if streamed:
            first, *others = model.stream(messages)
            message = sum(others, first)
        else:
            message = model.invoke(messages)
        if not message.tool_calls:
            return str(message.text)
        messages.append(message)
        for call in message.tool_calls:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": weather(**call["args"])})


async def pydantic_ai(model, query, streamed):
    agent = import_module("pydantic_ai").Agent(model, instructions=SYSTEM, tools=[weather])
    if not streamed:
        return (await agent.run(query)).output
    async with agent.run_stream(query) as result:
        return await result.get_output()


async def plain_chat(create, model, query, streamed):
    """This is for the clients that imitate OpenAI's, but lack its helper for streams."""
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": query}]
    while True:
        reply = create(model=model, messages=messages, tools=[FUNCTION], stream=streamed)
        pieces = [one.choices[0].delta for one in reply if one.choices] if streamed else [reply.choices[0].message]
        calls = [call for piece in pieces for call in piece.tool_calls or ()]
        if not calls:
            return "".join(piece.content or "" for piece in pieces)
        messages.append({"role": "assistant", "tool_calls": [call.model_dump(exclude_none=True) for call in calls]})
        for call in calls:
            result = weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


async def litellm(model, query, streamed):
    library = import_module("litellm")
    library.suppress_debug_info = True
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": query}]
    version = {"api_version": AZURE_VERSION} if model.startswith("azure/") else {}
    while True:
        reply = library.completion(model=model, messages=messages, tools=[FUNCTION], stream=streamed, **version)
        message = (library.stream_chunk_builder(list(reply)) if streamed else reply).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            result = weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


async def agents_sdk(query, streamed):
    agents = import_module("agents")
    agent = agents.Agent(name="reporter", model=GPT, instructions=SYSTEM, tools=[agents.function_tool(weather)])
    if not streamed:
        return (await agents.Runner.run(agent, query)).final_output
    result = agents.Runner.run_streamed(agent, query)
    async for _ in result.stream_events():
        pass
    return result.final_output


async def genai(client, query, streamed):
    """The client runs the tool by itself."""
    request = {"model": "gemini-test", "contents": query, "config": {"system_instruction": SYSTEM, "tools": [weather]}}
    if not streamed:
        return client.models.generate_content(**request).text
    return "".join(part.text or "" for one in client.models.generate_content_stream(**request) for part in one.parts)


async def ollama(client, query, streamed):
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": query}]
    while True:
        reply = client.chat("llama:8b", messages, tools=[weather], stream=streamed, options={"seed": 1})
        pieces = [one.message for one in (reply if streamed else [reply])]
        calls = [call for piece in pieces for call in piece.tool_calls or ()]
        if not calls:
            return "".join(piece.content for piece in pieces)
        messages.append({"role": "assistant", "tool_calls": calls})
        for call in calls:
            messages.append({"role": "tool", "tool_name": "weather", "content": weather(**call.function.arguments)})


async def converse(client, query, streamed):
    messages = [{"role": "user", "content": [{"text": query}]}]
    request = {
        "modelId": "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.test-v1:0",
        "system": [{"text": SYSTEM}],
        "toolConfig": {"tools": [{"toolSpec": {"name": "weather", "inputSchema": {"json": SCHEMA}}}]},
    }
    while True:
        if streamed:
            content = list(blocks_of(client.converse_stream(messages=messages, **request)["stream"]))
        else:
            content = client.converse(messages=messages, **request)["output"]["message"]["content"]
        uses = [block["toolUse"] for block in content if "toolUse" in block]
        if not uses:
            return "".join(block["text"] for block in content)
        results = [{"toolUseId": use["toolUseId"], "content": [{"text": weather(**use["input"])}]} for use in uses]
        messages.append({"role": "assistant", "content": content})
        messages.append({"role": "user", "content": [{"toolResult": result} for result in results]})


def blocks_of(events):
    use, text = None, ""
    for event in events:
        match event:
            case {"contentBlockStart": {"start": {"toolUse": begun}}}:
                use = begun
            case {"contentBlockDelta": {"delta": {"text": piece} | {"toolUse": {"input": piece}}}}:
                text += piece
            case {"contentBlockStop": _}:
                yield {"toolUse": {**use, "input": json.loads(text)}} if use else {"text": text}
                use, text = None, ""


def on(agent, module, name, *arguments, **options):
    """The client is made when it is first needed, since some take seconds to import."""
    return lambda *asked: agent(getattr(import_module(module), name)(*arguments, **options), *asked)


LITELLM_MODELS = {
    "openai": f"openai/{GPT}",
    "anthropic": f"anthropic/{CLAUDE}",
    "azure": "azure/my-deployment",
    "gemini": "gemini/gemini-2.5-flash",
    "bedrock": "bedrock/converse/amazon.nova-pro-v1:0",
    "ollama": "ollama_chat/llama:8b",
    "groq": "groq/llama-3.3-70b-versatile",
    "mistral": "mistral/mistral-large-latest",
    "openrouter": "openrouter/openai/gpt-4o",
    "deepseek": "deepseek/deepseek-chat",
    "xai": "xai/grok-4",
    "together": "together_ai/openai/gpt-oss-120b",
    "fireworks": "fireworks_ai/accounts/fireworks/models/gpt-oss-120b",
    "cerebras": "cerebras/gpt-oss-120b",
}
CLIENTS = {
    "openai-chat": on(openai_chat, "openai", "OpenAI"),
    "openai-responses": on(openai_responses, "openai", "OpenAI"),
    "anthropic-messages": on(anthropic_messages, "anthropic", "Anthropic"),
    "azure-chat": on(openai_chat, "openai", "AzureOpenAI", api_version=AZURE_VERSION),
    "azure-responses": on(openai_responses, "openai", "AzureOpenAI", api_version=AZURE_VERSION),
    "groq": on(lambda groq, *asked: plain_chat(groq.chat.completions.create, "llama", *asked), "groq", "Groq"),
    "genai-gemini": on(genai, "google.genai", "Client"),
    "genai-vertex": on(genai, "google.genai", "Client", vertexai=True),
    "ollama": on(ollama, "ollama", "Client"),
    "boto3": on(converse, "boto3", "client", "bedrock-runtime"),
    "agents-responses": agents_sdk,
    "langchain-chat": on(langchain, "langchain_openai", "ChatOpenAI", model=GPT, use_responses_api=False),
    "langchain-responses": on(langchain, "langchain_openai", "ChatOpenAI", model=GPT, use_responses_api=True),
    "langchain-messages": on(langchain, "langchain_anthropic", "ChatAnthropic", model=CLAUDE, max_tokens=2000),
    "pydantic-chat": partial(pydantic_ai, f"openai-chat:{GPT}"),
    "pydantic-responses": partial(pydantic_ai, f"openai-responses:{GPT}"),
    "pydantic-messages": partial(pydantic_ai, f"anthropic:{CLAUDE}"),
    **{f"litellm-{name}": partial(litellm, model) for name, model in LITELLM_MODELS.items()},
}


async def main():
    for line in sys.stdin:
        asked = json.loads(line)
        try:
            answer = await CLIENTS[asked["vars"]["client"]](asked["query"], asked["vars"]["streamed"])
        except Exception as error:  # so that one run shows every client that fails
            answer = repr(error)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
