import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lingauge.errors import InputError
from lingauge.languages import find_language, list_languages, resolve_language

LABELS_BY_CODE = {
    "deu_Latn": ["deu_Latn", "DEU_LATN", "deu-latn", "de", "deu", "ger", "de-DE", " german ", "de_Latn_DE"],
    "zho_Hans": ["Chinese", "zh", "zh-CN", "zh-Hans", "cmn_Hans", "Mandarin", "chinese (simplified)"],
    "zho_Hant": ["zh-TW", "zh-Hant", "zh-HK", "zh-Hant-TW", "cmn_Hant", "Traditional Chinese"],
    "arb_Arab": ["Arabic", "ar", "ara", "ara_Arab", "ar_SA"],
    "nob_Latn": ["no", "nb", "NO", "Norwegian", "Norwegian Bokmal", "no_NO"],
    "swh_Latn": ["Swahili", "sw", "swa", "swa_Latn", "sw-KE"],
    "por_Latn": ["pt", "pt-PT", "Portuguese"],
    "por_Latn_BR": ["pt-BR", "por-BR", "Portuguese (Brazil)", "Brazilian Portuguese"],
    "srp_Cyrl": ["sr", "Serbian", "sr-Cyrl"],
    "srp_Latn": ["sr-Latn", "Serbian (Latin)", "sr-Latn-RS"],
    "tgl_Latn": ["tl", "fil", "fil_Latn", "Filipino", "fil_PH"],
    "yor_Latn": ["Yoruba", "YORÙBÁ"],
    "lim_Latn": ["li"],
    "kor_Hang": ["ko", "kor_Kore"],
}


@pytest.mark.parametrize(
    ("code", "text"), [(code, text) for code in LABELS_BY_CODE for text in LABELS_BY_CODE[code]]
)
def test_labels_resolve_to_their_code(code, text):
    assert resolve_language(text).code == code


def test_every_name_and_tag_resolves_to_its_language():
    # These two share a name with the language that the name defaults to.
    for language in list_languages():
        assert resolve_language(language.code.upper()) == language
        if language.code not in ("nor_Latn", "spa_Latn_ref2"):
            assert resolve_language(language.name) == resolve_language(language.tag) == language


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Kurdish", "ambiguous.*ckb_Arab.*kmr_Latn"),
        ("Sotho", "ambiguous.*nso_Latn.*sot_Latn"),
        ("Germn", r"Did you mean deu_Latn \(German\)"),
        ("deu_Ltn", "Did you mean deu_Latn"),
        ("Gaelic", "Did you mean gla_Latn"),
        ("bar", "ISO 639-3 code and its script"),
        *(
            (text, "Unknown language")
            for text in ("", "xxx_Latn", "deu_Abcd", "de-ZZ", "und_Latn", "x" * 10**6)
        ),
    ],
    ids=lambda value: value[:20],
)
def test_errors_suggest_valid_input(text, message):
    with pytest.raises(InputError, match=message):
        resolve_language(text)


@pytest.mark.parametrize(
    ("text", "code", "name"),
    [
        ("bar_Latn", "bar_Latn", "Bavarian"),
        ("rm-Latn", "roh_Latn", "Romansh"),
        ("kk-Arab", "kaz_Arab", "Kazakh (Arabic script)"),
        ("mon_Mong", "khk_Mong", "Halh Mongolian (Mongolian script)"),
        ("de-AT", "deu_Latn_AT", "German (Austria)"),
    ],
)
def test_languages_outside_the_registry(text, code, name):
    language = resolve_language(text)
    assert (language.code, language.name) == (code, name)
    assert resolve_language(code) == language


@given(
    st.text(max_size=12) | st.from_regex(r"[a-z]{2,3}(_Latn|_Arab|_[a-z]{4})?(_[A-Z]{2})?", fullmatch=True)
)
def test_any_text_is_rejected_or_resolves_to_a_stable_code(text):
    try:
        language = find_language(text)
    except InputError:
        return
    assert language is None or resolve_language(language.code) == language


def test_common_labels_do_not_import_langcodes():
    texts = [text for texts in LABELS_BY_CODE.values() for text in texts if text != "sr-Latn-RS"]
    script = (
        f"import sys; from lingauge.languages import resolve_language; "
        f"[*map(resolve_language, {texts!r})]; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "lingauge.languages" in loaded.split()
    assert "langcodes" not in loaded.split()


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("pa-PK", "pan_Arab"),
        ("pan_PK", "pan_Arab"),
        ("sr-ME", "srp_Latn_ME"),
        ("uz-AF", "uzn_Arab"),
        ("az-IR", "azb_Arab"),
        ("ku-IQ", "ckb_Arab"),
        ("sd-IN", "snd_Deva"),
        ("mn-CN", "khk_Mong"),
        ("zh-US", "zho_Hant_US"),
        # An explicit script takes precedence, and a region with the default script changes nothing.
        ("pan_Guru_PK", "pan_Guru_PK"),
        ("sr-Cyrl-ME", "srp_Cyrl_ME"),
        ("zh-Hans-TW", "zho_Hans_TW"),
        ("sr-BA", "srp_Cyrl_BA"),
        ("ko-KP", "kor_Hang_KP"),
        ("es-AR", "spa_Latn_AR"),
    ],
)
def test_region_implies_script(text, code):
    language = resolve_language(text)
    assert language.code == code
    assert resolve_language(language.code) == resolve_language(language.tag) == language


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js for its copy of CLDR")
def test_implied_scripts_equal_cldr_likely_subtags():
    script = """
        const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
        for (const tag of process.argv.slice(1)) {
          const defaultScript = new Intl.Locale(tag).maximize().script;
          for (const region of letters.flatMap((first) => letters.map((second) => first + second))) {
            const locale = new Intl.Locale(tag, { region }).maximize();
            if (locale.region === region && locale.script !== defaultScript) {
              console.log(`${tag}-${region} ${locale.script}`);
            }
          }
        }
    """
    tags = [language.tag for language in list_languages() if "-" not in language.tag and language.tag != "sh"]
    output = subprocess.run(["node", "-e", script, *tags], capture_output=True, text=True, check=True).stdout
    expected = dict(line.split() for line in output.splitlines())
    assert len(expected) > 40
    assert {tag: resolve_language(tag).script for tag in expected} == expected


def test_mbart50_codes_resolve_to_their_languages():
    codes = """
        ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT lv_LV my_MM
        ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH
        mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES
        sl_SI
    """
    assert [code for code in codes.split() if resolve_language(code) != resolve_language(code[:2])] == []
