"""Download data and weights once, and pin their revisions in the lock file."""
