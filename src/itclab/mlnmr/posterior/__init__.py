"""Calculations on a fit's draws, from which the tables of results are made."""
