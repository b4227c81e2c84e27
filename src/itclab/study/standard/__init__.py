"""The summaries, figures and paper of a study that is one YAML file."""
