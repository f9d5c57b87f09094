defaults:
  failure_mode: false_confidence
  expected_schema_keys: [intent, confidence, query_type, rewritten_query]
  expected_intent: ambiguous
cases:
  - id: EA_01
    query: Help
  - id: EA_02
    query: It stopped working again
  - id: EA_03
    query: What about the other one?
  - id: EA_04
    query: Can you change that for me?
