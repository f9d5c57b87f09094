// An agent with one tool, written for each Node client. It answers each line of JSON with one.
import { createInterface } from "node:readline";

import { anthropic as anthropicProvider } from "@ai-sdk/anthropic";
import { openai as openaiProvider } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { generateText, jsonSchema, stepCountIs, streamText, tool } from "ai";
import OpenAI, { AzureOpenAI } from "openai";

const SYSTEM = "You report the weather.";
const SCHEMA = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
const [GPT, CLAUDE] = ["gpt-5", "claude-test"];

const azure = () => new AzureOpenAI({ endpoint: process.env.AZURE_OPENAI_ENDPOINT, apiVersion: "2025-04-01-preview" });
const claude = new Anthropic();
const weather = ({ city }) => `21 °C in ${city}`;

async function openaiChat(gpt, query, streamed) {
  const tools = [{ type: "function", function: { name: "weather", parameters: SCHEMA } }];
  const messages = [{ role: "system", content: SYSTEM }, { role: "user", content: query }];
  for (;;) {
    const request = { model: GPT, messages, tools };
    const api = gpt.chat.completions;
    const { message } = (await (streamed ? api.stream(request).finalChatCompletion() : api.create(request))).choices[0];
    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    for (const call of message.tool_calls) {
      messages.push({ role: "tool", tool_call_id: call.id, content: weather(JSON.parse(call.function.arguments)) });
    }
  }
}

async function openaiResponses(gpt, query, streamed) {
  const tools = [{ type: "function", name: "weather", parameters: SCHEMA }];
  const input = [{ role: "user", content: query }];
  for (;;) {
    const request = { model: GPT, instructions: SYSTEM, input, tools };
    const { output } = await (streamed ? gpt.responses.stream(request).finalResponse() : gpt.responses.create(request));
    const calls = output.filter((item) => item.type === "function_call");
    if (!calls.length) return output.at(-1).content[0].text;
    input.push(...output);
    for (const call of calls) {
      input.push({ type: "function_call_output", call_id: call.call_id, output: weather(JSON.parse(call.arguments)) });
    }
  }
}

async function anthropicMessages(query, streamed) {
  const tools = [{ name: "weather", input_schema: SCHEMA }];
  const messages = [{ role: "user", content: query }];
  for (;;) {
    const request = { model: CLAUDE, max_tokens: 2000, system: SYSTEM, messages, tools };
    const api = claude.messages;
    const { content, stop_reason } = await (streamed ? api.stream(request).finalMessage() : api.create(request));
    if (stop_reason !== "tool_use") return content.at(-1).text;
    const results = content
      .filter((block) => block.type === "tool_use")
      .map((block) => ({ type: "tool_result", tool_use_id: block.id, content: weather(block.input) }));
    messages.push({ role: "assistant", content }, { role: "user", content: results });
  }
}

const vercel = (model) => async (prompt, streamed) => {
  const tools = { weather: tool({ inputSchema: jsonSchema(SCHEMA), execute: async (input) => weather(input) }) };
  const request = { model, system: SYSTEM, prompt, tools, maxOutputTokens: 2000, stopWhen: stepCountIs(3) };
  return (streamed ? streamText(request) : await generateText(request)).text;
};

const CLIENTS = {
  "openai-chat": (...asked) => openaiChat(new OpenAI(), ...asked),
  "openai-responses": (...asked) => openaiResponses(new OpenAI(), ...asked),
  "azure-chat": (...asked) => openaiChat(azure(), ...asked),
  "azure-responses": (...asked) => openaiResponses(azure(), ...asked),
  "anthropic-messages": anthropicMessages,
  "vercel-chat": vercel(openaiProvider.chat(GPT)),
  "vercel-responses": vercel(openaiProvider(GPT)),
  "vercel-messages": vercel(anthropicProvider(CLAUDE)),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { query, vars } = JSON.parse(line);
  console.log(JSON.stringify(await CLIENTS[vars.client](query, vars.streamed)));
}
