"""Text to values. Nothing here knows about prompts, cases or verdicts."""
