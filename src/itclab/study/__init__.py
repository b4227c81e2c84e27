"""The machinery that takes any simulation study from its YAML to its paper."""
