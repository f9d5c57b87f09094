"""The helpdesk of a small, invented bicycle shop."""
