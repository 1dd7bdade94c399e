"""Compute correlations and predictions from score tables."""
