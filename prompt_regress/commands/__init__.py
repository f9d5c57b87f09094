"""One short module for each command, with `configure(parser)` and `execute(arguments)`."""
