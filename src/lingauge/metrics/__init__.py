"""Translation metrics and diagnostics."""
