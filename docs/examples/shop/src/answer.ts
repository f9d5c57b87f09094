import { findPolicy } from "./policies.ts";

function instructions(policy: string): string {
  return `You answer the customers of a bicycle shop.
Keep to two sentences.
Use only this policy: ${policy}`;
}

export async function answer(question: string): Promise<string> {
  const server = process.env.OPENAI_BASE_URL ?? "http://127.0.0.1:11434/v1";
  const response = await fetch(`${server}/chat/completions`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${process.env.OPENAI_API_KEY}` },
    body: JSON.stringify({
      model: process.env.MODEL,
      messages: [
        { role: "system", content: instructions(findPolicy(question)) },
        { role: "user", content: question },
      ],
    }),
  });
  if (!response.ok) throw new Error(`The model's server answered ${response.status}`);
  const { choices } = await response.json();
  return choices[0].message.content.trim();
}
