"""Tell harm from chance with fresh samples. docs/noise.md explains the method."""
