import numpy as np

from redshank.lab.studies import adfa_ld, load_study
from redshank.learn.registry import TRACE_DETECTORS


def test_the_last_table_has_only_traces_that_chose_no_setting(tmp_path, monkeypatch):
    monkeypatch.setattr(adfa_ld, "TRACE_DETECTORS", {"stide": TRACE_DETECTORS["stide"]})
    usual, odd = "1 2 3 4 " * 10, " ".join(map(str, np.random.default_rng(0).integers(1, 5, 40)))
    folders = {
        "Training_Data_Master": [usual] * 6,
        "Validation_Data_Master": [odd, usual] * 2,
        "Attack_Data_Master/Adduser_1": [usual] * 2,
        "Attack_Data_Master/Web_Shell_1": [odd] * 2,
    }
    for folder, traces in folders.items():
        (tmp_path / folder).mkdir(parents=True)
        for number, text in enumerate(traces):
            (tmp_path / folder / f"{number}.txt").write_text(text)
    figures = load_study("adfa-ld").reproduce(tmp_path).figures
    areas = [each.ours.value for each in figures if (each.detector, each.metric) == ("stide", "roc_auc")]
    assert areas == [0.5, 0.75, 1]
