defaults:
  failure_mode: numeric_scope_collapse
  expected_schema_keys: [intent, confidence, query_type, rewritten_query]
  expected_intent: aggregation
cases:
  - id: AG_01
    query: How many seats did we add in March?
    expected_patterns: [seats, march]
  - id: AG_02
    query: What is the total of our invoices for 2025?
    expected_patterns: [invoices, 2025]
  - id: AG_03
    query: What was the average response time last quarter?
    expected_patterns: [average, last quarter]
  - id: AG_04
    query: How many open tickets are older than 30 days?
    expected_patterns: [tickets, 30 days]
  - id: AG_05
    query: Give me the sum of all overage charges since January.
    expected_patterns: [overage, january]
  - id: AG_06
    query: Count the API calls we made in the last 24 hours.
    expected_patterns: [api calls, 24 hours]
