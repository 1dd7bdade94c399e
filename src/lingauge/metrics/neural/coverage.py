"""The languages on which each encoder was pretrained, as FLORES-200 codes.

XLM-R's and mT5's follow their authors' lists. AfroXLMR's is model-written: XLM-R's languages,
and the African languages that its adaptation is known for; it was not checked against the model card.
A macrolanguage stands for its standard variety only: `ar` covers arb_Arab and no dialect.
"""

OUTSIDE = "outside the encoder's languages"

_BY_SCRIPT = {
    "xlm-r and mt5": {
        "Latn": "afr als azj cat ces cym dan deu eng epo est eus fin fra fry gla gle glg hau hun ind "
        "isl ita jav kmr lat lit lvs nld nob plt pol por ron slk slv som spa sun swe swh tgl tur uzn vie "
        "xho zsm",
        "Cyrl": "bel bul kaz khk kir mkd rus srp ukr",
        "Arab": "arb pbt pes snd urd",
        "Deva": "hin mar npi",
        "Hebr": "heb ydd",
        "": "amh_Ethi ben_Beng ell_Grek guj_Gujr hye_Armn jpn_Jpan kan_Knda kat_Geor khm_Khmr kor_Hang "
        "lao_Laoo mal_Mlym mya_Mymr pan_Guru sin_Sinh tam_Taml tel_Telu tha_Thai zho_Hans zho_Hant",
    },
    "xlm-r": {"Latn": "bos bre gaz hrv", "": "asm_Beng ory_Orya san_Deva uig_Arab"},
    "mt5": {"Latn": "ceb cos hat haw hmn ibo ltz mlt mri nya smo sna sot yor zul", "Cyrl": "tgk"},
    "afro-xlmr": {
        "Latn": "aka bam bem cjk dik dyu ewe fon fuv ibo kab kam kbp kea kik kin kmb knc kon lin lua lug "
        "luo mos nso nus nya pcm run sag sna sot ssw taq tsn tso tum twi umb ven wol yor zul",
        "Arab": "aeb ary arz knc",
        "Tfng": "taq tzm",
        "Ethi": "tir",
    },
}


def _collect_codes(*groups: str) -> frozenset[str]:
    return frozenset(
        f"{language}_{script}" if script else language
        for group in groups
        for script, languages in _BY_SCRIPT[group].items()
        for language in languages.split()
    )


LANGUAGES = {
    "xlm-r": _collect_codes("xlm-r and mt5", "xlm-r"),
    "afro-xlmr": _collect_codes("xlm-r and mt5", "xlm-r", "afro-xlmr"),
    "mt5": _collect_codes("xlm-r and mt5", "mt5"),
}


def is_covered(encoder: str, code: str) -> bool:
    """Return whether `encoder` was pretrained on `code`. Regional variants count as their language."""
    return "_".join(code.split("_")[:2]) in LANGUAGES[encoder]
