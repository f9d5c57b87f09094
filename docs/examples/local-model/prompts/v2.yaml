label: With ten examples
description: The examples are CLINC150 queries that are not in the golden set.
system: |
  Classify the message as one of balance, report_fraud, weather, book_flight, oos (anything else).
  Reply with JSON.
  what's my checking look like -> {"intent": "balance"}
  how much do i have in my savings account -> {"intent": "balance"}
  who do i contact to report fraud on my visa -> {"intent": "report_fraud"}
  there has been unauthorized use of my visa -> {"intent": "report_fraud"}
  what is the current weather like -> {"intent": "weather"}
  las vegas weather today -> {"intent": "weather"}
  i want to fly to atlanta for under 300 from pittsburgh -> {"intent": "book_flight"}
  i need a flight for under 300 from pittsburgh to atlanta -> {"intent": "book_flight"}
  locate jenny at her present position -> {"intent": "oos"}
  let me know where jim is right now -> {"intent": "oos"}
