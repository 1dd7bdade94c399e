# The demo: a real, very small model on ten languages, with no GPU, token or data download.
# Every key is listed in config/README.md of lingauge's source.

models:
  # The default engine is vllm, which needs a GPU. transformers runs anywhere.
  # This model often fills the default limit of 1,024 tokens with a loop.
  smol: {path: HuggingFaceTB/SmolLM2-135M-Instruct, engine: transformers, sampling: {max_tokens: 96}}

corpora:
  # One file for each language, one segment a line. `flores200: {}` downloads the real thing.
  demo: {format: text, path: "config/demo/texts/{language}.txt"}

# Or a list of codes or names, such as [deu_Latn, fr, Swahili].
languages: all

metrics: [bleu, chrf++]

benchmarks:
  # Without a path, the real Belebele is downloaded.
  belebele: {path: config/demo/belebele}

note: >-
  The demo's sentences and questions are model-written, and a model this small
  shows the mechanics only: draw no conclusion from these figures.
