from functools import cache

import pytest


@pytest.fixture(scope="session")
def chat_directory(tmp_path_factory):
    from engines import tiny

    return tiny.save_checkpoint(
        tmp_path_factory.mktemp("chat"), tiny.build_language_model(), tiny.build_tokenizer()
    )


@pytest.fixture(scope="session")
def translator(tmp_path_factory):
    """A function from a family's name to its checkpoint directory, model and tokenizer."""
    from engines import tiny_translators

    @cache
    def get_translator(family):
        directory = tmp_path_factory.mktemp(family)
        return directory, *tiny_translators.save_translator(family, directory)

    return get_translator
