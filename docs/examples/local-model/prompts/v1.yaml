label: Bare instruction
system: |
  Classify the message as one of balance, report_fraud, weather, book_flight, oos (anything else).
  Reply with JSON.
