usage:
  mandatory-flags:
    desc: Install lingauge beside Snakemake first. The workflow's logic lives in that package.
    flags: --keep-going --rerun-triggers mtime
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: false
