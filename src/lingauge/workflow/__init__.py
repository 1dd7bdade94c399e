"""What the Snakefile calls: it turns a plan into the inputs, commands and resources of rules."""
