import pytest

from redshank import RedshankError
from redshank.schema.settings_file import load_settings

NAMED = '[[output]]\nname = "it"\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[output]]\nurl = "json://s3cret"', "output 1 needs a name"),
        ('output = "json://s3cret"', "output: input should be"),
        (NAMED + 'url = ["json://s3cret"]', "output.url: input should be a valid string"),
        (NAMED + 'url_env = "json://s3cret"', "name of an environment variable"),
        (NAMED + 'url_file = "json://s3cret"', "path of a file"),
        (NAMED + 'url = "json://s3cret"\nfile = "x"', "exactly one of"),
        ((NAMED + 'file = "x"\n') * 2, "two outputs"),
        (NAMED + 'syslog = "udp://host:99999"', "syslog must be"),
        (NAMED + 'syslog = "/dev/log"\nformat = "text"', "cannot have the format"),
        (NAMED + 'file = "x"\nkinds = "portscan"', "did you mean 'port_scan'"),
        (NAMED + 'file = "x"\nmin_severity = "grave"', "output.min_severity = 'grave'"),
        ('[blocking]\nkinds = ["beacon"]', "one of your own hosts"),
        ('[blocking]\nkinds = ["anomaly"]', "nothing can be blocked for 'anomaly'"),
        ('[blocking]\nnever = "gateway"', "not an address"),
        ("[blocking]\nseconds = 1e9", "at most"),
    ],
)
def test_a_wrong_policy_is_named_without_its_secret(tmp_path, text, cause):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(RedshankError, match=cause) as failure:
        load_settings(tmp_path / "settings.toml")
    assert "s3cret" not in str(failure.value)
