"""Parallel corpora: one module per format, and their registry."""
