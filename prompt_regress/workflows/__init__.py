"""The commands that give a verdict or change stored files. Each module reads from top to bottom."""
