"""Chooses references, gets replies, has them graded, and takes the fresh samples that the gate asks for."""
