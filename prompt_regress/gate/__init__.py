"""The only place where verdicts are decided."""
