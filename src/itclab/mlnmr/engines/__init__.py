"""What runs the Stan program."""
