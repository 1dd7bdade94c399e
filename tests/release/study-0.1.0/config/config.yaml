models:
  local: {path: models/tiny-llama, engine: transformers}
  hub:
    path: example/tiny-qwen
    engine: transformers
    dtype: float32
    context_length: 2000
    chat_template: models/template.jinja
    thinking: true
    sampling: {stop: ["zz"], stop_loops: true}
  translator: {path: models/translator, engine: seq2seq, num_beams: 2}
  hosted:
    path: hosted
    engine: openai
    base_url: http://127.0.0.1:18601/v1
    extra_body: {reasoning_effort: low}
  vendor: {engine: files, path: "outputs/{corpus}/{target}.txt"}
  trained:
    train: {base: local, data: built, batch_size: 2, steps: 2}
corpora:
  own: {path: "texts/{language}.txt"}
  flores200: {url: "http://127.0.0.1:18602/flores.tar.gz"}
metrics: [bleu, chrf++]
sampling: {max_tokens: 12}
benchmarks:
  belebele: {path: belebele}
  mgsm: {path: mgsm}
tableqa:
  questions: {path: questions.jsonl}
tablesets:
  built: {tables: tables, source: zho_Hans, languages: [en], model: hosted, teacher: hosted, per_task: 1}
