"""What lingauge asks of SLURM's own commands."""
