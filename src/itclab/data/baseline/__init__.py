"""A published trial's baseline table, and what the methods make of it."""
