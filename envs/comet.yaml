# xCOMET, SSA-COMET and COMET. unbabel-comet needs numpy 1 and transformers 4, so it has an environment of its own.
name: lingauge-comet
channels:
  - conda-forge
dependencies:
  - python=3.12  # the last with builds of numpy 1
  - conda-ecosystem-user-package-isolation  # packages in ~/.local must not replace the pinned ones
  - pip
  - pip:
      - unbabel-comet==2.2.7
      - torch==2.16.0
      - transformers==4.57.6
      - tokenizers==0.22.2
      - sentencepiece==0.2.1  # 0.2.3 needs a newer protobuf than unbabel-comet allows
      - protobuf==4.25.9
      - pytorch-lightning==2.6.6
      - torchmetrics==0.10.3
      - entmax==1.3
      - pandas==3.0.6
      - scipy==1.17.1
      - setuptools==80.10.2  # torchmetrics imports pkg_resources, which newer releases drop
      - numpy==1.26.4
      - pyarrow==21.0.0  # the latest releases refuse to load beside numpy 1
      - huggingface-hub==0.36.2
      - icu4py==1.2.0  # with myanmartools, converts Zawgyi-encoded Burmese
      - myanmartools==1.2.1
