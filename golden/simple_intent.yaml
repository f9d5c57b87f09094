defaults:
  failure_mode: overreasoning_noise
  expected_schema_keys: [intent, confidence, query_type, rewritten_query]
  expected_query_type: simple
  must_not_contain: [step 1, let me think]
cases:
  - id: SI_01
    query: What is your refund policy?
    expected_intent: policy_lookup
    expected_patterns: [refund]
  - id: SI_02
    query: Where is the API key?
    expected_intent: fact_retrieval
    expected_patterns: [api key]
  - id: SI_03
    query: What is the cancellation policy?
    expected_intent: policy_lookup
    expected_patterns: [cancellation]
  - id: SI_04
    query: When does live chat open?
    expected_intent: fact_retrieval
    expected_patterns: [live chat]
  - id: SI_05
    query: Which regions host your data?
    expected_intent: fact_retrieval
    expected_patterns: [regions]
  - id: SI_06
    query: What are the password rules?
    expected_intent: policy_lookup
    expected_patterns: [password]
  - id: SI_07
    query: Where can I download the warranty certificate for my device?
    expected_intent: fact_retrieval
    expected_patterns: [warranty]
  - id: SI_08
    query: What email address do I write to about a refund?
    expected_intent: fact_retrieval
    expected_patterns: [email]
  - id: SI_09
    query: How do I add a new teammate to my workspace?
    expected_intent: fact_retrieval
    expected_patterns: [teammate]
  - id: SI_10
    query: Am I allowed to share my login with a contractor?
    expected_intent: policy_lookup
    expected_patterns: [login]
