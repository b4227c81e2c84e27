"""A study that is one YAML file: its trials, estimand and methods are settings, not scripts."""
