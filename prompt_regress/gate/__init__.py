"""Pure functions that turn results and rules into verdicts, and ask for the samples that are still needed."""
