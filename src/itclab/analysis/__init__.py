"""An analyst's own network, from its YAML and tables to a report."""
