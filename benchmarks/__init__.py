"""Speed and accuracy checks that are too slow for the tests: `python -m benchmarks`."""
