- id: status
  category: orders
  query: Where is my order 1182?
  must_call: [{name: order_status, arguments: {order: "1182"}}]
  must_not_call: [cancel_order]
  expected_patterns: [shipped]

- id: cancel
  category: orders
  query: Please cancel order 2040.
  must_call: [{name: cancel_order, arguments: {order: "2040"}}]
  expected_any: [cancelled, canceled]

- id: keep
  category: orders
  query: Don't cancel order 2040, just tell me where it is.
  must_call: [order_status]
  must_not_call: [cancel_order]
  expected_patterns: [packed]
