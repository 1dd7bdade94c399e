"""Neural metrics. `plan` resolves their files, and `scorer` runs in their environments."""
