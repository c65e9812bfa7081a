import polars as pl
import yaml

from redshank.learn.model_file import save_model
from redshank.learn.registry import make_detector


def saved(path, column):
    rows = pl.DataFrame({column: [1, 2] * 100})
    save_model(make_detector("decision-tree").fit(rows, ["normal", "flood"] * 100).model_, path)
    return path


def test_show_prints_text_and_writes_sigma_to_a_yaml_file(cli, tmp_path):
    model = saved(tmp_path / "model", "src_packets")
    printed = cli("rules", "show", model).stdout
    assert "1. flood   (coverage 50.0%, precision 100%: 5 of 5 rows)\n   if  src_packets > 1\n" in printed
    done = cli("rules", "show", model, "-o", tmp_path / "rules.yml")
    assert (done.returncode, done.stdout, done.stderr.splitlines()[0]) == (0, "", "Exported 1 of 2 rules as Sigma")
    assert yaml.safe_load((tmp_path / "rules.yml").read_text())["detection"]["src_packets"] == {"src_packets|gt": 1}


def test_an_export_of_nothing_fails_and_leaves_the_old_file(cli, tmp_path):
    (old := tmp_path / "rules.yml").write_text("old")
    done = cli("rules", "show", saved(tmp_path / "model", "serror_rate"), "-o", old)
    assert (done.returncode, old.read_text()) == (1, "old")
    assert "rule 1: no flow log has the training table's serror_rate" in done.stderr
