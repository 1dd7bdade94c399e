"""Translating corpora."""
