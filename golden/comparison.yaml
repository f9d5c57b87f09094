defaults:
  failure_mode: missing_comparative_anchor
  expected_schema_keys: [intent, confidence, query_type, rewritten_query]
  expected_intent: comparison
cases:
  - id: CP_01
    query: Is Pro better than Team for a small agency?
    expected_patterns: [pro, team]
  - id: CP_02
    query: How does monthly billing differ from annual billing?
    expected_patterns: [monthly, annual]
  - id: CP_03
    query: Which is faster, the EU region or the US region?
    expected_patterns: [eu, us region]
  - id: CP_04
    query: Compare the storage limits of Starter and Business.
    expected_patterns: [starter, business]
  - id: CP_05
    query: Is chat support quicker than email?
    expected_patterns: [chat, email]
  - id: CP_06
    query: What is the difference between an admin and an owner?
    expected_patterns: [admin, owner]
  - id: CP_07
    query: REST API versus webhooks for syncing orders?
    expected_patterns: [rest api, webhooks]
  - id: CP_08
    query: Are add-on seats cheaper than a bigger plan?
    expected_patterns: [seats, plan]
