"""The report's sections: each adds to a `Document` what the results hold, or nothing."""
