"""Speed and accuracy checks that are too slow for the tests. Run each with `python -m`."""
