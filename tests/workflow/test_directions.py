"""Directions, prompts and corpus notes, checked against the API's requests and the tables."""

from api_server import build_completion

ROWS = [
    {"English": "Use {lang} and {s}", "German": "Nimm {lang} und {s}", "French": "Prends {lang} et {s}"},
    {"English": "Type {0} or {{x}} \\1", "German": "Gib {0} oder {{x}} \\1", "French": "1 2 3"},
]
CODES = {"English": "eng_Latn", "German": "deu_Latn", "French": "fra_Latn"}
PAIRS = [("German", "English"), ("French", "English"), ("German", "French"), ("English", "French")]


def test_into_from_and_pair_directions_work_with_braces_in_prompt_and_text(study, api):
    response_by_prompt = {
        f'{{"from": "{source}", "to": "{target}"}} {{}} {{other}}\n{row[source]}': row[target]
        for source, target in PAIRS
        for row in ROWS
    }
    api.answer = lambda prompt, body: build_completion(response_by_prompt.get(prompt, ""))
    study.write("texts.tsv", "".join("\t".join(cells) + "\n" for cells in [CODES, *map(dict.values, ROWS)]))
    study.configure(
        models={"api": api.build_model_config()},
        corpora={"mine": {"path": "texts.tsv"}},
        directions=["into:English", "from:de", "en>fr"],
        prompt='{"from": "{source_lang}", "to": "{lang}"} {} {other}\n{s}',
        metrics=["chrf++"],
    ).run("scores")

    assert sorted(prompt for _, prompt in api.pop_requests()) == sorted(response_by_prompt)
    rows = [row for row in study.read_table("translation_scores") if row["metric"] == "chrf++"]
    assert sorted((row["source"], row["language"], row["score"], row["n"]) for row in rows) == sorted(
        (CODES[source], CODES[target], 100, 2) for source, target in PAIRS
    )
    assert [(row["language"], row["note"]) for row in study.read_table("corpus_notes")] == [
        ("fra_Latn", "Segments with no letters: 1 of 2 (id 2).")
    ]
