# "Translation as a Scalable Proxy for Multilingual Evaluation" (Issaka et al.), whole.
# It takes GPU-days: `lingauge plan` estimates them. Keep one model, or set `limit`, for a first try.
# docs/paper.md of lingauge's source lists what differs from the paper, and config/README.md every key.

# Sampling follows each model's family, as in the paper's Table 1, and thinking is off.
# Gemma and Llama are gated: accept their terms on the Hub, and set HF_TOKEN.
models:
  gemma-3-1b: {path: google/gemma-3-1b-it}
  gemma-3-4b: {path: google/gemma-3-4b-it}
  gemma-3-12b: {path: google/gemma-3-12b-it}
  gemma-3-27b: {path: google/gemma-3-27b-it}
  qwen3-4b: {path: Qwen/Qwen3-4B}
  qwen3-8b: {path: Qwen/Qwen3-8B}
  qwen3-14b: {path: Qwen/Qwen3-14B}
  qwen3-30b-a3b: {path: Qwen/Qwen3-30B-A3B}
  qwen3-32b: {path: Qwen/Qwen3-32B}
  qwen2.5-72b: {path: Qwen/Qwen2.5-72B-Instruct}
  phi-4: {path: microsoft/phi-4}
  llama-3.3-70b: {path: meta-llama/Llama-3.3-70B-Instruct}
  deepseek-r1-qwen-32b: {path: deepseek-ai/DeepSeek-R1-Distill-Qwen-32B}
  deepseek-r1-llama-70b: {path: deepseek-ai/DeepSeek-R1-Distill-Llama-70B}

# Each is downloaded. For a local copy, write {path: FOLDER}.
corpora:
  flores200: {}
  wmt24pp: {}
  ntrex: {}

# The paper's 120. A language that a corpus or benchmark lacks is skipped there.
languages: paper

metrics:
  # The paper's seven, as their names define them, in every script. xCOMET is gated too.
  - bleu
  - chrf++
  - rouge_l
  - meteor
  - xcomet
  - ssa_comet
  - metricx
  # What the authors' code computes under the first four names: compare these with the published tables.
  # They need lingauge's `paper` extra.
  - spbleu
  - chrf
  - rouge_l_ascii
  - meteor_nltk

# Score the raw text, as the paper did. Leave this out for new results: raw references that are not in NFC,
# or hold invisible characters, lower the scores of correct translations.
normalize: false

benchmarks:
  belebele: {}
  global_mmlu: {}
  afrimmlu: {}
  afrixnli: {}
  hellaswag: {}
  truthfulqa: {}
  include: {}
  mlqa: {}
  mgsm: {}

# For `lingauge run --profile slurm`. The paper used H100 cards with 80 GB.
# cluster:
#   account: my-account
#   cpu_partition: cpu
#   gpu_partition: gpu
#   gpu_type: h100
#   gpu_memory_gb: 80
