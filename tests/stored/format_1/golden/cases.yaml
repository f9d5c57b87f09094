- query: 没有 id
  vars: {n: 1.10}
  history: [{role: user, content: hi}, {role: assistant, content: hello}]
  expected_intent: ok
- {id: talk, turns: [one, two], expected_intent: ok}
- {id: reviewed, query: review me, expected_intent: ok}
- {id: judged, query: judge me, judge: {criteria: [faithfulness, relevance, completeness], context: c, reference: r}}
- {id: similar, query: compare me, expected_similar: wanted}
