"""Arithmetic on plain arrays, most of it with leading batch axes."""
