# Queries and labels from the test split of CLINC150 (CC BY 3.0); README.md in the folder above gives the credit.
defaults:
  expected_format: json
cases:
  - id: test-750
    category: balance
    query: what are my coffers at
    expected_intent: balance
  - id: test-751
    category: balance
    query: tell me the current balance of my bank accounts
    expected_intent: balance
  - id: test-752
    category: balance
    query: what's my current bank account total
    expected_intent: balance
  - id: test-753
    category: balance
    query: how much do i have in my bank accounts
    expected_intent: balance
  - id: test-754
    category: balance
    query: what's the balance in my bank accounts
    expected_intent: balance
  - id: test-755
    category: balance
    query: what do i have in my bank accounts right now
    expected_intent: balance
  - id: test-756
    category: balance
    query: is there enough in my wells fargo account to buy some nike's
    expected_intent: balance
  - id: test-757
    category: balance
    query: do i have enough in my wells fargo account to get some nike's
    expected_intent: balance
  - id: test-3090
    category: report_fraud
    query: i want to report fraudulent activity on my navy federal card
    expected_intent: report_fraud
  - id: test-3091
    category: report_fraud
    query: i would like to report fraudulent activity on my chase card
    expected_intent: report_fraud
  - id: test-3092
    category: report_fraud
    query: i need to report fraudulent activity on my usaa card
    expected_intent: report_fraud
  - id: test-3093
    category: report_fraud
    query: i have to report fraudulent activity on my bank of the west card
    expected_intent: report_fraud
  - id: test-3094
    category: report_fraud
    query: i have to report fraudulent activity the bank of america card
    expected_intent: report_fraud
  - id: test-3095
    category: report_fraud
    query: i seem to have a purchase that i didn't make from olive garden on my account
    expected_intent: report_fraud
  - id: test-3096
    category: report_fraud
    query: my online bill has some items that i didn't purchase from penneys
    expected_intent: report_fraud
  - id: test-3097
    category: report_fraud
    query: my account shows a transaction that i didn't make from foot locker
    expected_intent: report_fraud
  - id: test-3240
    category: weather
    query: what is the weather
    expected_intent: weather
  - id: test-3241
    category: weather
    query: current weather
    expected_intent: weather
  - id: test-3242
    category: weather
    query: tell me the weather
    expected_intent: weather
  - id: test-3243
    category: weather
    query: what's the weather like today
    expected_intent: weather
  - id: test-3244
    category: weather
    query: what is the weather like
    expected_intent: weather
  - id: test-3245
    category: weather
    query: show me what the weather is like
    expected_intent: weather
  - id: test-3246
    category: weather
    query: let's take a look at the weather
    expected_intent: weather
  - id: test-3247
    category: weather
    query: how is the weather looking in seattle
    expected_intent: weather
  - id: test-3750
    category: book_flight
    query: book me a flight to jackson, mississippi from austin texas on american airlines
    expected_intent: book_flight
  - id: test-3751
    category: book_flight
    query: book me a place to chicago from atlanta united airlines
    expected_intent: book_flight
  - id: test-3752
    category: book_flight
    query: can you book me a flight to memphis from st louis on delta airlines
    expected_intent: book_flight
  - id: test-3753
    category: book_flight
    query: book a flight to los angeles from las vegas on american airlines
    expected_intent: book_flight
  - id: test-3754
    category: book_flight
    query: book me a flight to dallas from st, paul, minnesota on delta airlines
    expected_intent: book_flight
  - id: test-3755
    category: book_flight
    query: i need a flight on delta from los angeles to seattle
    expected_intent: book_flight
  - id: test-3756
    category: book_flight
    query: i need to book a flight on jet blue to boston from new york
    expected_intent: book_flight
  - id: test-3757
    category: book_flight
    query: can you get me a flight from san francisco to san jose using american airlines
    expected_intent: book_flight
  - id: oos_test-0
    category: oos
    query: how much has the dow changed today
    expected_intent: oos
  - id: oos_test-1
    category: oos
    query: how many prime numbers are there between 0 and 100
    expected_intent: oos
  - id: oos_test-2
    category: oos
    query: can you tell me how to solve simple algebraic equations with one variable
    expected_intent: oos
  - id: oos_test-3
    category: oos
    query: can you dim the brightness of my screen
    expected_intent: oos
  - id: oos_test-4
    category: oos
    query: what is the account number to the internet service i have
    expected_intent: oos
  - id: oos_test-5
    category: oos
    query: can you see a hdmi cord
    expected_intent: oos
  - id: oos_test-6
    category: oos
    query: what veggies can i pair with mushrooms
    expected_intent: oos
  - id: oos_test-7
    category: oos
    query: can you put the car in fuel efficient mode
    expected_intent: oos
