import langdetect

from lingauge.metrics.detected_language import detect_languages

SHORT_TEXTS = ["Otec matka syn.", "ja", "hotel", "Radio Taxi", "no way", "die"]


def test_both_forms_of_chinese_are_zh():
    texts = ["今天天气很好，我们一起去公园散步。", "我們的國家是一個自由的國家，這是大家的選擇。"]
    assert detect_languages([*texts, "Die Kinder spielen hinter der Schule."]) == ["zh", "zh", "de"]


def test_text_on_which_langdetect_raises_has_no_language():
    assert detect_languages(["", "12 345", "ሰላም ለዓለም"]) == [None, None, None]


def test_equals_seeded_langdetect_in_any_order(monkeypatch):
    monkeypatch.setattr(langdetect.DetectorFactory, "seed", 0)
    expected = [langdetect.detect(text) for text in SHORT_TEXTS]
    monkeypatch.undo()
    assert detect_languages(SHORT_TEXTS) == expected
    assert detect_languages(SHORT_TEXTS[::-1] * 2) == expected[::-1] * 2
