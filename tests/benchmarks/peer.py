"""The same work in pydantic-evals: one Dataset, one Evaluator for the four checks, and an async client as the task."""

import asyncio
import importlib
import json
import sys
from dataclasses import dataclass

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator

library, port, path, *systems = sys.argv[1:]
http = importlib.import_module(library)


@dataclass
class FourChecks(Evaluator):
    def evaluate(self, ctx):
        case, fields, text = ctx.metadata, json.loads(ctx.output), ctx.output.lower()
        return {
            "schema": all(key in fields for key in case["expected_schema_keys"]),
            "pattern": all(pattern.lower() in text for pattern in case["expected_patterns"]),
            "intent": fields.get("intent") == case["expected_intent"],
            "guard": not any(pattern.lower() in text for pattern in case["must_not_contain"]),
        }


async def main():
    with open("cases.json", encoding="utf-8") as file:
        cases = [Case(name=case["id"], inputs=case["query"], metadata=case) for case in json.load(file)]
    dataset = Dataset(name="golden", cases=cases, evaluators=[FourChecks()])
    async with http.ClientSession() if library == "aiohttp" else http.AsyncClient() as client:
        for system in systems:

            async def task(query, system=system):
                messages = [{"role": "system", "content": system}, {"role": "user", "content": query}]
                reply = await client.post(f"http://127.0.0.1:{port}{path}", json={"model": "m", "messages": messages})
                body = await reply.json() if library == "aiohttp" else reply.json()
                return body["choices"][0]["message"]["content"]

            report = await dataset.evaluate(task, max_concurrency=32, progress=False)
            assert sum(all(check.value for check in case.assertions.values()) for case in report.cases) == len(cases)


asyncio.run(main())
