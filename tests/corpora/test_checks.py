import pytest

from lingauge.corpora.checks import find_text_notes


def find_notes(language, *segments):
    return find_text_notes(language, [str(number) for number in range(1, len(segments) + 1)], segments)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("rus_Cyrl", "Новый iPhone Pro Max"),
        ("jpn_Jpan", "ありがとう"),
        ("kor_Hang", "안녕하세요"),
        ("zho_Hans", "这个图书馆几点开门"),
        ("zho_Hant", "這個圖書館幾點開門"),
        ("deu_Latf", "Guten Tag"),
    ],
)
def test_valid_text_gets_no_note(language, text):
    assert find_notes(language, text) == []


def test_segments_without_letters_are_reported():
    assert find_notes("amh_Ethi", "ሰላም", "።", "", "፲") == ["Segments with no letters: 3 of 4 (id 2, 3, 4)."]


def test_another_script_is_reported():
    (note,) = find_notes("mon_Mong", "Сайн байна уу", "Баярлалаа")
    assert "script Mong" in note
    assert "2 of 2" in note
    assert "Cyrillic" in note


def test_one_url_is_not_reported_as_another_script():
    assert find_notes("rus_Cyrl", *["Привет"] * 20, "https://example.org") == []


def test_the_wrong_han_form_is_reported():
    assert "traditional characters" in find_notes("zho_Hans", "這個圖書館幾點開門")[0]
    assert "simplified characters" in find_notes("zho_Hant", "这个图书馆几点开门")[0]
