"""The providers' apis: how each one's requests are written and its replies read."""
