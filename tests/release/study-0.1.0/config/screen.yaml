models:
  local: {path: models/tiny-llama, engine: transformers}
corpora:
  own: {path: "texts/{language}.txt"}
metrics: [chrf++]
sampling: {max_tokens: 12}
limit: 2
benchmarks:
  belebele: {path: belebele}
screen: {anchors: 1}
