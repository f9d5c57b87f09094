"""Answers every version: a plain classifier, then the ways in which instructions get in each other's way.

Each conflict fires only while its instruction is in the prompt, so an edit changes the replies as it might a model's.
"""

from classifier import POLICY_TOPICS, classify, search_terms, words_of

CONCISE = "be concise"
DOUBT = "too vague"
REASON = "think step by step"
REASON_ALWAYS = "step by step about every query"
ROUTE = "route each query"
ROUTE_FIRST = "routing takes priority"


def simulate(request):
    prompt, words = request.system.lower(), words_of(request.query)
    intent = classify(words, follows_chains=REASON in prompt or ROUTE in prompt, admits_doubt=DOUBT in prompt)
    reply = {
        "intent": intent,
        "confidence": 0.3 if intent == "ambiguous" else 0.95 if REASON in prompt else 0.9,
        "query_type": "simple" if intent in ("policy_lookup", "fact_retrieval", "ambiguous") else "complex",
        "rewritten_query": search_terms(words),
    }
    for conflict in (reasoning_against_brevity, reasoning_flips_negation, routing_overrides_intent):
        reply |= conflict(prompt, words, reply)
    return reply


def reasoning_against_brevity(prompt, words, reply):
    """A short query leaves nothing to reason about, so the steps spill into the answer."""
    if not (REASON_ALWAYS in prompt and CONCISE in prompt) or len(words) > 6 or reply["intent"] == "ambiguous":
        return {}
    if ROUTE in prompt and (reply["intent"] != "fact_retrieval" or words[0] != "where"):
        return {}  # choosing a document uses the steps up, unless the query itself asks where to look
    return {"rewritten_query": f"Step 1: work out what is asked. Step 2: search {reply['rewritten_query']}"}


def reasoning_flips_negation(prompt, words, reply):
    """Restated in steps, "plans without X" becomes "plans with X". Routing absorbs the steps here too."""
    if REASON_ALWAYS in prompt and ROUTE not in prompt and {"without", "don't"}.intersection(words):
        return {"intent": "fact_retrieval"}
    return {}


def routing_overrides_intent(prompt, words, reply):
    """A query that touches a policy document is filed as a policy lookup, whatever it asks."""
    if ROUTE_FIRST not in prompt:
        return {}
    topics = POLICY_TOPICS
    if REASON_ALWAYS in prompt:
        # Reasoning rescues a plain question about a fact, but finds a policy behind even more exclusions.
        topics = POLICY_TOPICS | {"support"} if reply["intent"] == "negation_check" else set()
    return {"intent": "policy_lookup"} if topics.intersection(words) else {}
