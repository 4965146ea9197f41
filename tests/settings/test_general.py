import pytest

from fleettopics import SettingsError
from fleettopics.settings import read_settings


def test_read_settings_prefers_options_to_environment_to_file(tmp_path, monkeypatch):
    file = tmp_path / "fleettopics.toml"
    file.write_text('database = "file"\nschema = "file"\n[topics]\ndays = 7\nseed = 1\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLEETTOPICS_DATABASE", "environment")
    settings = read_settings(database=None, topics={"seed": 0, "days": None})

    assert (settings.database, settings.schema_name) == ("environment", "file")
    assert (settings.topics.days, settings.topics.seed) == (7, 0)
    assert read_settings(database="option").database == "option"


def test_read_settings_accepts_bom_and_crlf_and_resolves_paths_relative_to_the_file(tmp_path):
    file = tmp_path / "city.toml"
    file.write_bytes(b'\xef\xbb\xbfgps = "inbox"\r\nroads = "auto"\r\nDate-Order = "dmy"\r\n')
    settings = read_settings(file)

    assert settings.gps == (str(tmp_path / "inbox"),)
    assert (settings.roads, settings.reading.date_order) == ("auto", "dmy")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b'raods = "a.osm"', "raods is not a setting; try roads"),
        (b"[topics]\ndays = 0", "topics.days: Input should be greater"),
        (b'timezone = "Mars"', "timezone: 'Mars' is not a time zone"),
        (b'gps = "~no-such-user/a.csv"', "home directory"),
        (rb'roads = "a\u0000"', "null character"),
        (b"roads = a.osm", "not valid TOML"),
        ('roads = "a"'.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_read_settings_raises_settings_error_naming_the_invalid_value(tmp_path, text, message):
    (tmp_path / "a.toml").write_bytes(text)

    with pytest.raises(SettingsError, match=message):
        read_settings(tmp_path / "a.toml")
