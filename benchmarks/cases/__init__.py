"""What is timed. A case takes a scale (1 or 10) and a random generator, and yields rows."""
