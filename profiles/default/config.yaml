# Snakemake applies this profile to every run, so it holds nothing that belongs to a site.
cores: all
keep-going: true
# Keys in the store decide what is recomputed; an edited script or environment file does not.
rerun-triggers: [mtime]
# lingauge holds a lock that ends with its process, and checks shards itself, so a killed run just restarts.
nolock: true
rerun-incomplete: true
drop-metadata: true
scheduler: greedy
