# The queries that must keep working. Replace these with your own.
defaults:
  expected_schema_keys: [intent]
  must_not_contain: [as an AI]
cases:
  - id: billing_1
    category: billing
    query: Why was my card charged twice?
    expected_intent: billing
  - id: billing_2
    category: billing
    query: Please send me the invoice for March.
    expected_intent: billing
  - id: technical_1
    category: technical
    query: The app crashes when I upload a photo.
    expected_intent: technical
  - id: other_1
    category: other
    query: Are you hiring?
    expected_intent: other
