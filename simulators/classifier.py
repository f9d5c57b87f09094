"""A rule-based stand-in for a model that classifies support queries. It reads the query's words and nothing else."""

import re

NEGATIONS = {"not", "no", "never", "without", "excluded", "except", "don't", "doesn't", "can't", "isn't"}
RULE_WORDS = {"policy", "rules", "terms", "allowed"}
POLICY_TOPICS = {"refund", "warranty", "cancellation", "privacy"}
POINTERS = {"it", "that", "this", "one"}
FILLER = {"a", "an", "the", "is", "are", "do", "does", "i", "we", "my", "our", "your", "what", "which", "of", "to"}


def words_of(query):
    return re.findall(r"[\w'-]+", query.lower())


def classify(words, follows_chains, admits_doubt):
    """No rule finds a comparison, since no prompt describes one: that is the example's known failure."""
    text = " ".join(words)
    if len(words) < 2 or (admits_doubt and len(words) < 7 and POINTERS.intersection(words)):
        return "ambiguous"
    if NEGATIONS.intersection(words):
        return "negation_check"
    if re.search(r"\b(how many|total|average|sum|count)\b", text):
        return "aggregation"
    if follows_chains and re.search(r"^if | the \w+ that ", text):
        return "multi_hop_reasoning"
    return "policy_lookup" if RULE_WORDS.intersection(words) else "fact_retrieval"


def search_terms(words):
    return " ".join(word for word in words if word not in FILLER)
