defaults:
  failure_mode: instruction_conflict
  expected_schema_keys: [intent, confidence, query_type, rewritten_query]
  expected_intent: negation_check
cases:
  - id: NQ_01
    query: Which plans come without phone support?
    expected_patterns: [without, phone]
  - id: NQ_02
    query: Which purchases are not eligible for a refund?
    expected_patterns: [not, refund]
  - id: NQ_03
    query: What does the warranty not cover?
    expected_patterns: [not, warranty]
  - id: NQ_04
    query: Which fees are excluded from the cancellation terms?
    expected_patterns: [excluded, fees]
  - id: NQ_05
    query: Which integrations don't work on the free plan?
    expected_patterns: [don't, integrations]
  - id: NQ_06
    query: Which file types can never be uploaded?
    expected_patterns: [never, file types]
