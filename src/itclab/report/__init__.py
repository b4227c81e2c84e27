"""The report of an analysis: its sections build a `Document`, which a writer turns into a file."""
