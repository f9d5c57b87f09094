"""The rule for unsent edits, on an app that Node runs."""

import shutil

import pytest

from tests.support.apps import app

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")

PROMPTS = """
export const SYSTEM_PROMPT = `You are the assistant of a shop. Answer briefly.
Mind q0.
Be kind to all of our customers.`;

export const retryPrompt = (error) => `You are the assistant of a shop. The tool has failed with ${error}.
Be kind to all of our customers.
Try once more.`;
"""
MAIN = """
import { SYSTEM_PROMPT, retryPrompt } from './prompts.mjs';

export const GREETING = 'Welcome to the shop, and have a nice day.';

async function ask(system, text) {
  const messages = [{ role: 'system', content: system }, { role: 'user', content: text }];
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: 'POST',
    headers: { Authorization: `Bearer ${process.env.OPENAI_API_KEY}` },
    body: JSON.stringify({ model: 'own', messages }),
  });
  return (await response.json()).choices[0].message.content;
}

export async function answer(query) {
  // Ask the model about the query.
  console.error('You are looking at a query that has come in');
  return ask(query === 'broken' ? retryPrompt('a timeout') : SYSTEM_PROMPT, query);
}
"""


def test_harmless_edits_pass_and_an_unsent_one_is_a_gap_until_a_case_reaches_it(project, server):
    app(project, server, cases=1, entry='"main.mjs:answer"').write("main.mjs", MAIN).write("prompts.mjs", PROMPTS)
    project.repository()("stage").expect(0)
    project.commit_all().expect(0)

    main = MAIN.replace("Ask the", "Query the").replace("has come", "came").replace("./prompts", "./texts")
    main, prompts = main.replace("nice day", "good day"), PROMPTS.replace("error", "cause")
    project.git("mv", "prompts.mjs", "texts.mjs")
    for path, text in (("main.mjs", main), ("texts.mjs", prompts)):
        project.write(path, text.replace("'", '"').replace("retryPrompt", "secondPrompt"))
    assert "never sent" not in project("run", "--offline").expect(0).text
    project("stage").expect(0)
    project.commit_all().expect(0)

    project.replace("texts.mjs", "Try once more.", "Try once more.\nGive up at once.")
    project("run", "--offline").expect(3, "texts.mjs:8", "Give up at once.")
    project.write("golden/more.json", [{"id": "more", "query": "broken", "expected_intent": "ok"}])
    project("stage").expect(0)
