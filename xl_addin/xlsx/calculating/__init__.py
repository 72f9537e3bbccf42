"""Calculating formulas as Excel does, one at a time."""
