"""The scripts that the region subtags of language tags imply."""

from lingauge.languages.registry import Language

# The likely subtags of Unicode CLDR 48, for the registry's languages, where a region changes the script.
# They are pinned here because resolved codes are hashed into cache keys, and langcodes' older copy lacks
# sd-IN and ku-IQ.
_REGIONS_BY_SCRIPT = {
    "az": {"Arab": "IQ IR", "Cyrl": "RU"},
    "ha": {"Arab": "CM SD"},
    "kk": {"Arab": "AF CN IR MN"},
    "ku": {"Arab": "IQ IR LB", "Cyrl": "AM AZ GE TM"},
    "ky": {"Arab": "CN", "Latn": "TR"},
    "mey": {"Latn": "SN"},
    "mn": {"Mong": "CN"},
    "ms": {"Arab": "CC"},
    "pa": {"Arab": "PK"},
    "sd": {"Deva": "IN"},
    "sr": {"Latn": "ME RO TR"},
    "tg": {"Arab": "PK"},
    "ug": {"Cyrl": "KZ MN"},
    "uz": {"Arab": "AF", "Cyrl": "CN"},
    "yue": {"Hans": "CN"},
    "zh": {"Hant": "AU BN GB GF HK ID MO PA PF PH SR TH TW US VN"},
}


def get_implied_script(language: Language, region: str) -> str | None:
    """Return the script of `language` in `region` (upper case), or None if it is the default script."""
    regions_by_script = _REGIONS_BY_SCRIPT.get(language.tag, {})
    return next((script for script, regions in regions_by_script.items() if region in regions.split()), None)


def is_pseudo_region(language: Language, region: str) -> bool:
    """Return whether `region` is one of mBART's placeholders for no region, as in en_XX and ar_AR."""
    return region == "XX" or (language.tag, region) == ("ar", "AR")
