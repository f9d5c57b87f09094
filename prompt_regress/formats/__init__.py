"""Text to values and back. Nothing here knows about prompts, cases or verdicts."""
