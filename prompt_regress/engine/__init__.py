"""Choose references, get replies, have them graded, and take the fresh samples that the gate asks for."""
