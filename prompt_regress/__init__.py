"""Stop a prompt edit that looks better on average but breaks the queries that matter."""

__version__ = "0.1.0"
