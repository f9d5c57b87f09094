"""Cases from elsewhere: production logs, and the tests of promptfoo."""
