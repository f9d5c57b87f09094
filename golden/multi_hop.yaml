defaults:
  failure_mode: benefits_from_cot
  expected_schema_keys: [intent, confidence, query_type, rewritten_query]
  expected_intent: multi_hop_reasoning
cases:
  - id: MH_01
    query: If I upgrade today, what will my next invoice be?
    expected_patterns: [upgrade, invoice]
  - id: MH_02
    query: Who manages the team that owns our largest workspace?
    expected_patterns: [team, workspace]
  - id: MH_03
    query: If we move to annual billing, does our support tier change?
    expected_patterns: [annual, support tier]
  - id: MH_04
    query: What is the storage limit of the plan that includes single sign-on?
    expected_patterns: [storage, single sign-on]
  - id: MH_05
    query: If our trial ends on Friday, when is the card first charged?
    expected_patterns: [trial, charged]
  - id: MH_06
    query: Which region hosts the project that triggered the outage alert?
    expected_patterns: [region, outage]
