# OPUS-100 (Zhang et al. 2020): English to and from 94 languages, and 30 zero-shot directions among Arabic,
# Chinese, Dutch, French, German and Russian. Run it with `lingauge run opus100`; plain `lingauge run` adds the
# report. The figures are defined in docs/data.md of lingauge's source.

models:
  # The default engine, vllm, needs a GPU.
  qwen3-4b: {path: Qwen/Qwen3-4B}
  qwen3-8b: {path: Qwen/Qwen3-8B}
  # A translation model. It skips the languages that it lacks, so its means over 94 languages are partial.
  # m2m100: {path: facebook/m2m100_418M, engine: seq2seq, num_beams: 4}
  # A model of your own that is told its target by a token such as <de>:
  # mine: {path: checkpoints/mine, engine: seq2seq, target_token: "<{code}>"}
  # Translations made elsewhere, one line a segment:
  # vendor: {engine: files, path: "outputs/{source}-{target}.txt"}

corpora:
  # Only the test sets are downloaded. For a local copy, write {path: FOLDER}.
  opus100: {}

# Fewer languages, or a limit, give means named partial_*, never BLEU_94, BLEU_zero, ACC_zero or WR.
languages: all
# limit: 20

# The benchmark is defined on the raw text.
normalize: false

opus100:
  # WR is the percentage of directions on which a model's BLEU is above this model's.
  baseline: qwen3-4b
