"""The prompts, read from where they live and filled in for a case."""
