# SFT and GRPO. The reward is the evaluation's scorer, which needs icu4py and rapidfuzz.
name: lingauge-train
channels:
  - conda-forge
dependencies:
  - python=3.14
  - conda-ecosystem-user-package-isolation  # or packages in ~/.local would shadow the pinned ones
  - pip
  - pip:
      - trl==1.21.1
      - torch==2.16.0
      - transformers==5.27.1
      - tokenizers==0.23.3
      - accelerate==1.16.0
      - peft==0.22.0
      - datasets==5.3.0
      - safetensors==0.8.0
      - sentencepiece==0.2.3
      - protobuf==7.37.1
      - numpy==2.6.0
      - pyarrow==27.0.0
      - huggingface-hub==2.9.0
      - icu4py==1.2.0
      - rapidfuzz==4.1.0
