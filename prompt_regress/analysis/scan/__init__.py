"""Find the application and the prompts of a repository, without running any of it."""
