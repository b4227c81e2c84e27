"""The report's sections: each adds to a `Page` what the results hold, or nothing."""
