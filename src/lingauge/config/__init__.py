"""The config schema: one module per section, combined in `study`."""
