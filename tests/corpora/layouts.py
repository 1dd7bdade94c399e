"""The public corpora in their upstream layouts, with synthetic text."""

import io
import json
import tarfile

import pyarrow
import pyarrow.parquet

from lingauge.corpora import flores_plus, ntrex, opus100, wmt24pp

EN, DE, FR = "eng_Latn", "deu_Latn", "fra_Latn"
TEXT = {EN: ["Yes", "No"], DE: ["Ja", "Nein"], FR: ["Oui", "Non"]}


def encode_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def encode_lines(code, end="\n"):
    return (end.join(TEXT[code]) + end).encode()


def encode_wmt_file(targets):
    texts = zip(["CANARY", *TEXT[EN]], ["CANARY", *targets], strict=False)
    return encode_jsonl(
        {"segment_id": n, "document_id": "d", "source": source, "target": target, "is_bad_source": n == 0}
        for n, (source, target) in enumerate(texts)
    )


def encode_flores_plus_file(texts, step=1):
    return encode_jsonl([{"id": n, "text": text, "url": "u"} for n, text in enumerate(texts, 9)][::step])


def encode_parquet(**sides):
    rows = [dict(zip(sides, texts, strict=True)) for texts in zip(*sides.values(), strict=True)]
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"translation": rows}), file)
    return file.getvalue()


def build_tar(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar_file:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar_file.addfile(member, io.BytesIO(data))
    return archive.getvalue()


OPUS_ROOT, NTREX_ROOT = "opus-100-corpus/v1.0", f"NTREX-{ntrex.COMMIT}"
LAYOUTS = {
    "flores200": {f"flores200_dataset/devtest/{code}.devtest": encode_lines(code) for code in TEXT},
    "ntrex": {
        f"{NTREX_ROOT}/NTREX-128/newstest2019-{name}.txt": encode_lines(code, "\r\n")
        for code, name in ((EN, "src.eng"), (DE, "ref.deu"), (FR, "ref.fra"))
    },
    "wmt24pp": {"en-de_DE.jsonl": encode_wmt_file(TEXT[DE]), "en-fr_FR.jsonl": encode_wmt_file(TEXT[FR])},
    "flores_plus": {
        f"devtest/{code}.jsonl": encode_flores_plus_file(TEXT[code], -1 if code == DE else 1) for code in TEXT
    },
    "opus100": {
        f"{OPUS_ROOT}/{split}/{pair}/opus.{pair}-test.{opus_code}": encode_lines(code).rstrip()
        for split, pair in (("supervised", "de-en"), ("zero-shot", "de-fr"))
        for code, opus_code in ((EN, "en"), (DE, "de"), (FR, "fr"))
        if opus_code in pair.split("-")
    },
}
OPUS_ON_THE_HUB = {
    "de-en/test-00000-of-00001.parquet": encode_parquet(de=TEXT[DE], en=TEXT[EN]),
    "de-fr/test-00000-of-00001.parquet": encode_parquet(de=TEXT[DE], fr=TEXT[FR]),
    "de-en/train-00000-of-00001.parquet": b"train",
}


def publish_on_hub(hub):
    """Add the corpora that are published on the Hub to the fake `hub`."""
    hub.add(wmt24pp.HUB_NAME, LAYOUTS["wmt24pp"], "dataset")
    hub.add(flores_plus.HUB_NAME, LAYOUTS["flores_plus"] | {"dev/eng_Latn.jsonl": b"train"}, "dataset")
    hub.add(opus100.HUB_NAME, OPUS_ON_THE_HUB, "dataset")
