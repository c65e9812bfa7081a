import shutil

import pytest

from redshank import RedshankError, analyze, read_flows, read_table

ADFA = {"A/Training_Data_Master/t.txt": "6 6 63 ", "A/Attack_Data_Master/Web_Shell_10/a.txt": "3 5 3 4\r\n"}


def test_adfa_folders_and_their_zip_give_the_same_labelled_traces(read, tmp_path):
    calls, traces, _ = read(ADFA)
    assert traces.select("label", "calls").rows() == [("Web_Shell", 4), ("normal", 3)]
    assert "origin" not in calls.columns
    zipped, same, _ = read(shutil.make_archive(tmp_path / "set", "zip", tmp_path, "A"))
    assert zipped.equals(calls)
    assert same["label"].equals(traces["label"])


def test_unm_processes_are_apart_by_file_and_id(read):
    calls, traces, accounts = read({"normal/a": "1 4\n2 5\n1 6  \n" * 2 + "x\n", "other/b": "1 9\n"})
    assert calls["call"].to_list() == list("4646559")
    assert traces["label"].to_list() == ["normal", "normal", None]
    assert accounts[0].first_lines == {"not a process id and a call": [7]}


def test_calls_are_not_taken_for_traffic(tmp_path):
    (tmp_path / "trace").write_text("1 4\n1 5\n")
    with pytest.raises(RedshankError, match="holds system calls"):
        read_flows(tmp_path / "trace")


@pytest.mark.parametrize(("text", "cause"), [("1 4\r1 5\r1 6\r", "bare carriage return"), ("\n\n", "it is empty")])
@pytest.mark.parametrize("reader", [analyze, read_table])
def test_unreadable_traces_name_the_cause(tmp_path, text, cause, reader):
    (tmp_path / "trace").write_bytes(text.encode())
    with pytest.raises(RedshankError, match=cause):
        reader(tmp_path / "trace")
