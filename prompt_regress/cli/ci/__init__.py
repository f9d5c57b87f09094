"""`init --ci`: make the gate a check of every pull request."""
