"""Run the application itself, and stand between it and its model. docs/apps.md is the manual."""
