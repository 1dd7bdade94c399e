"""Metrics that compare characters and words, and the diagnostics."""
