# m³TQA: 7,210 questions about tables, in 97 languages. Run it with `lingauge run m3tqa`;
# plain `lingauge run` adds the report. The scores are defined in docs/tableqa.md of lingauge's source.

models:
  # Thinking and non-thinking runs are separate models. Both run on vllm, which needs a GPU.
  Qwen3-8B-nothinking: {path: Qwen/Qwen3-8B}
  Qwen3-8B-thinking: {path: Qwen/Qwen3-8B, thinking: true}
  # Any chat API does too:
  # hosted: {engine: openai, path: some-model, base_url: "http://localhost:8000/v1", api_key_env: MY_KEY}

tableqa:
  # Downloaded from github.com/sdxvv/m3TQA. For a clone, give {path: FOLDER}.
  m3tqa: {}
  # Your own tables and questions go under any other name:
  # reports: {path: data/reports.jsonl}

# Or a list of codes or names, such as [deu_Latn, fr, Swahili].
languages: all

# For a first try, ask a sample of each language's questions.
# limit: 8

# To learn how well translation quality predicts these scores, add a corpus.
# corpora:
#   flores200: {}
