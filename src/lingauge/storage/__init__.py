"""The content-addressed store, cache keys, atomic writes, locks and the paths of a study."""
