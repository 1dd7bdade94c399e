"""A study's analysis tables and report."""
