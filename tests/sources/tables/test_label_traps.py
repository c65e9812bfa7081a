import polars as pl
import pytest

from redshank import RedshankError
from redshank.learn import DecisionTree
from redshank.pipeline.experiments import across
from redshank.sources.tables import read_dataset

ROWS = pl.DataFrame({"size": [n * 7 % 31 + 0.5 for n in range(60)], "label": ["benign", "benign", "dos", "scan"] * 15})


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="table.csv"):
        frame.write_csv(tmp_path / name)
        return tmp_path / name

    return save


def test_labelled_attacks_are_not_learnt_as_benign_after_an_unlabelled_file(saved):
    with pytest.raises(RedshankError, match="it has labels"):
        read_dataset([saved(ROWS.rename({"label": "kind"}), "quiet.csv"), saved(ROWS)])


def test_a_finer_label_is_no_feature(saved):
    rows = ROWS.with_columns(sort=pl.col("label").replace("benign", "none"), label=(pl.col("label") != "benign") * 1)
    assert read_dataset([saved(rows)]).features.columns == ["size"]


def test_an_empty_label_can_mean_benign(saved):
    path = saved(ROWS.with_columns(pl.col("label").replace("benign", None)))
    with pytest.raises(RedshankError, match="--normal ''"):
        read_dataset([path])
    dataset = read_dataset([path], normal="")
    assert (dataset.labels == dataset.normal).sum() == 30


def test_a_time_is_found_by_its_content(saved):
    rows = ROWS.with_columns(captured=pl.Series([f"2024-05-01T10:{59 - n:02}:00Z" for n in range(60)]))
    assert read_dataset([saved(rows)]).times.is_sorted(descending=True)


def test_classes_of_train_and_test_match_whatever_their_case(saved):
    upper = ROWS.with_columns(pl.col("label").str.to_uppercase())
    assert len(across(read_dataset([saved(ROWS)]), read_dataset([saved(upper, "test.csv")])).table.classes) == 3


def test_an_estimator_does_not_learn_from_a_label_column():
    with pytest.warns(UserWarning, match="looks like a label"):
        assert DecisionTree().fit(ROWS, ROWS["label"]).model_.about["columns"] == ["size"]


def test_an_estimator_asks_which_of_two_benign_names_is_meant():
    with pytest.raises(RedshankError, match="set `normal`"):
        DecisionTree().fit(ROWS[["size"]], ROWS["label"].replace("dos", "Normal"))
