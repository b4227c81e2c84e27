"""The sections of the shared manuscript. Each takes a `Record` and gives Markdown."""
