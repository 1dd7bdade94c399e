import pytest
from scripted_tables import CITIES, ScriptedTranslator, write_tables


@pytest.fixture
def translator(api, tmp_path, monkeypatch):
    """A `ScriptedTranslator`, with one source table in the working directory."""
    monkeypatch.chdir(tmp_path)
    write_tables(tmp_path / "tables", cities=CITIES)
    return ScriptedTranslator(api)
