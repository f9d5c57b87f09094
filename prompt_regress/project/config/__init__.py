"""The project's config: its suites, targets and rules."""
