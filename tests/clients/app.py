"""An agent with one tool, written for each Python client. It knows nothing of the gate."""

import json
from functools import partial

import anthropic
import openai
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from pydantic_ai import Agent

SYSTEM = "You report the weather."
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
GPT, CLAUDE = "gpt-5", "claude-test"

gpt = openai.OpenAI()
claude = anthropic.Anthropic()


def weather(city: str) -> str:
    """The weather in a city."""
    return f"21 °C in {city}"


async def openai_chat(query, streamed):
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


async def openai_responses(query, streamed):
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


async def anthropic_messages(query, streamed):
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
    agent = Agent(model, instructions=SYSTEM, tools=[weather])
    if not streamed:
        return (await agent.run(query)).output
    async with agent.run_stream(query) as result:
        return await result.get_output()


CLIENTS = {
    "openai-chat": openai_chat,
    "openai-responses": openai_responses,
    "anthropic-messages": anthropic_messages,
    "langchain-chat": partial(langchain, ChatOpenAI(model=GPT, use_responses_api=False)),
    "langchain-responses": partial(langchain, ChatOpenAI(model=GPT, use_responses_api=True)),
    "langchain-messages": partial(langchain, ChatAnthropic(model=CLAUDE, max_tokens=2000)),
    "pydantic-chat": partial(pydantic_ai, f"openai-chat:{GPT}"),
    "pydantic-responses": partial(pydantic_ai, f"openai-responses:{GPT}"),
    "pydantic-messages": partial(pydantic_ai, f"anthropic:{CLAUDE}"),
}


async def answer(query, client, streamed):
    return await CLIENTS[client](query, streamed)
