"""A simulated agent that makes the tool calls which its case plans."""

# Makes the calls that the variable named like the prompt's first word lists, one at a time, then repeats the results.
AGENT = """
def simulate(request):
    plan = request.vars.get(request.system.split()[0], request.vars.get("plan", []))
    results = [message["content"] for message in request.messages if message["role"] == "tool"]
    return {"tool_calls": [plan[len(results)]]} if plan[len(results):] else "done " + " ".join(results)
"""
FIND = {"name": "find", "arguments": {"order": "1182", "filter": {"paid": True}}}
REFUND = {"name": "refund", "arguments": {"amount": 25}}
RESULTS = {"find": "shipped", "refund": {"ok": True}}


def agent(project, *plan, **case):
    project.write("prompts/v1.txt", "v1 prompt").write("simulators/default.py", AGENT)
    return project.write("golden/a.json", [{"id": "a", "query": "q", "vars": {"plan": plan}, **case}])


def broken(project, **case):
    plans = {"v1": [FIND], "v2": [FIND, REFUND]}
    agent(project, vars=plans, tool_results=RESULTS, must_not_call="refund", **case)
    return project.write("prompts/v2.txt", "v2 prompt")
