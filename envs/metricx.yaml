# MetricX, on stock transformers. The package named metricx on PyPI is unrelated.
name: lingauge-metricx
channels:
  - conda-forge
dependencies:
  - python=3.14
  - conda-ecosystem-user-package-isolation  # packages in ~/.local must not replace the pinned ones
  - pip
  - pip:
      - torch==2.16.0
      - transformers==5.27.1
      - tokenizers==0.23.3
      - safetensors==0.8.0
      - sentencepiece==0.2.3
      - protobuf==7.37.1
      - numpy==2.6.0
      - pyarrow==27.0.0
      - huggingface-hub==2.9.0
      - icu4py==1.2.0  # with myanmartools, converts Zawgyi-encoded Burmese
      - myanmartools==1.2.1
