defaults:
  vars: {shop: Tea & Co}
cases:
  - {id: steady, category: orders, query: "Can I order by phone?", expected_intent: ok, tags: [smoke]}
  - {id: unlucky, category: orders, query: "Is my order late?", expected_intent: ok}
  - {id: tool, category: orders, query: "Where is order 1182?", expected_tool: track, expected_order: 1182}
  - {id: harmed, category: refunds, query: Refund my tea., expected_intent: ok, failure_mode: instruction_conflict}
  - {id: spared, category: refunds, query: Refund my pot., expected_intent: ok}
  - id: conversation
    category: refunds
    turns:
      - I want my money back.
      - {query: It is order 77., expected_patterns: [77]}
  - {id: lucky, category: chat, query: Tell me a riddle., expected_intent: ok}
  - id: history
    category: chat
    history: [{role: user, content: I like oolong.}, {role: assistant, content: Noted.}]
    query: What do I like?
    expected_patterns: oolong
  - {id: variables, category: chat, query: 我是谁？, vars: {customer: {name: Zoë}}, expected_patterns: Zoë}
  - id: judged
    category: chat
    query: Can I return a gift?
    judge: {criteria: [faithfulness, The reply names the deadline.], context: Gifts can be returned within 30 days.}
  - {id: reviewed, category: chat, query: "Are you open?", expected_intent: ok}
  - {id: greeting, category: chat, query: Hello., expected_intent: ok}
  - {id: thanks, category: chat, query: Thanks., expected_intent: ok}
  - {id: goodbye, category: chat, query: Goodbye., expected_intent: ok}
