"""The golden cases, read from every kind of file that people keep them in."""
