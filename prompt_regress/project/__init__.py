"""A user's project: its config, cases and prompts."""
