import re
import tomllib
from dataclasses import asdict
from pathlib import Path

import pytest

from redshank import RedshankError, Settings
from redshank.schema.settings_file import load_settings

DEFAULTS, RULES = re.findall(
    r"```toml\n(.*?)```", Path(__file__).parents[2].joinpath("docs/settings.md").read_text(), re.S
)


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "settings.toml").write_text(text, encoding)
        return load_settings(tmp_path / "settings.toml")

    return write_and_load


def keys(table):
    return {
        (key, *below) for key, value in table.items() for below in (keys(value) if isinstance(value, dict) else [()])
    }


def test_the_manual_gives_every_setting_with_its_default(load):
    assert load(DEFAULTS) == Settings()
    assert keys(tomllib.loads(DEFAULTS)) ^ keys(asdict(Settings())) == {("version",), ("allow",), ("output",)}


def test_a_value_stands_for_a_list_of_one(load):
    settings = load('home_networks = "10.0.0.0/8"\r\n' + RULES, "utf-8-sig")
    assert settings.home_networks == ("10.0.0.0/8",)
    assert (settings.allow[0].source, settings.allow[1].domain) == (("10.0.5.20",), ("*.example.com",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("home_netwrks = []", "did you mean 'home_networks'"),
        ("[flood]\nwindow_secs = 5", "did you mean 'flood.window_seconds'"),
        ("[flod]", "did you mean 'flood'"),
        ('[flood]\ntime_zone = "UTC"', "belongs at the top"),
        ("[flood]\nwindow_seconds = -1", "above 0"),
        ('[flood]\nwindow_seconds = "soon"', "flood.window_seconds = 'soon'"),
        ("[scans]\nfalse_alarm_odds = 2", "below 1"),
        ("[scans]\ntargeted_failure_rates = [0.8, 0.2]", "comes first"),
        ('time_zone = "Mars/Olympus"', "not a zone"),
        ('home_networks = ["10.0.0/8"]', "not an address"),
        ('[[allow]]\nreason = "all"', "hide everything"),
        ('[[allow]]\nkind = "portscan"', "did you mean 'port_scan'"),
        ('[[allow]]\nadress = "10.0.0.1"', "did you mean 'allow.address'"),
        ("version = 2", "newer Redshank"),
        ("not toml", "line 1"),
    ],
)
def test_a_mistake_is_named(load, text, cause):
    with pytest.raises(RedshankError, match=f"settings.toml: .*{re.escape(cause)}"):
        load(text)
