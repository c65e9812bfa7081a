"""A damaged or hostile model file gets one clear line."""

import io
import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from redshank.learn.model_file import load_model, save_model
from redshank.learn.scorers.fusion import Surprise
from redshank.learn.scorers.neighbours import RelativeDistance
from redshank.learn.scorers.trees import Trees
from redshank.schema.errors import FileError
from tests.support.connections import connections

# Written once, from made-up rows, and never again: every later release must score them alike.
VERSION_1 = Path(__file__).parent / "models" / "version-1"
FOREST = VERSION_1 / "random-forest.model"


class Opened:
    """The forest's file, taken apart."""

    def __init__(self):
        with zipfile.ZipFile(FOREST) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}
        self.manifest = json.loads(self.files.pop("manifest.json"))
        self.model = self.manifest["model"]
        self.trees = self.model["scorer"]["probabilities"]

    def array(self, field):
        return np.load(io.BytesIO(self.files[self.trees[field]["array"]]))

    def put(self, field, content):
        self.files[self.trees[field]["array"]] = content if isinstance(content, bytes) else npy(content)

    def poke(self, field, value, index=0):
        array = self.array(field)
        array[index] = value
        self.put(field, array)

    def nest(self, levels):
        for _ in range(levels):
            self.model["scorer"] = {"part": "Classified", "probabilities": self.model["scorer"]}

    def write(self, path, method=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(path, "w", method) as archive:
            for name, content in ({"manifest.json": json.dumps(self.manifest)} | self.files).items():
                archive.writestr(name, content)
        return path


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def header_of(shape):
    np.lib.format.write_array_header_1_0(
        stream := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    return stream.getvalue()


def refusal(path):
    with pytest.raises(FileError) as caught:
        load_model(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("name", ["random-forest", "boosted-trees", "isolation-forest"])
def test_a_file_of_version_1_still_gives_its_scores(name):
    rows = pl.read_csv(VERSION_1 / "scores.csv")
    table = load_model(VERSION_1 / f"{name}.model").score(rows)
    assert np.allclose(table["score"], rows[f"{name} score"], rtol=0, atol=1e-6)
    assert table["predicted"].equals(rows[f"{name} predicted"])


DAMAGE = {
    "newer than 2; upgrade": lambda file: file.manifest.update(version=3, model=None),
    "no valid version": lambda file: file.manifest.update(version="1"),
    "not Redshank's": lambda file: file.manifest.pop("format"),
    "not JSON": lambda file: file.files.update({"manifest.json": b"{"}),
    "'manifest.json' is too large": lambda file: file.manifest.update(padding=" " * 5_000_000),
    "nested too deeply": lambda file: file.nest(100),
    "is nested": lambda file: file.files.update({"manifest.json": b"[" * 100_000}),
    "would unpack": lambda file: file.put("answers", bytes(70_000_000)),
    "too many files": lambda file: file.files.update({str(index): b"" for index in range(5000)}),
    "pickles are never loaded": lambda file: file.put("answers", np.array([{}])),
    "not a plain array": lambda file: file.put("answers", pickle.dumps([1.0])),
    "'extra.pkl', which is no part": lambda file: file.files.update({"extra.pkl": pickle.dumps(1)}),
    "size that it declares": lambda file: file.put("answers", header_of((10**9, 10**9))),
    "is missing": lambda file: file.trees.update(lefts=file.trees["inputs"]),
    "inputs are out of range": lambda file: file.poke("inputs", 99),
    "children are out of range": lambda file: file.poke("lefts", -5),
    "leaves are out of range": lambda file: file.poke("choices", 10**6),
    "roots are out of range": lambda file: file.poke("roots", 10**6),
    "outputs are out of range": lambda file: file.poke("targets", 10**6),
    "do not form trees": lambda file: file.poke("lefts", 0, index=-1),
    "nodes do not form": lambda file: file.poke("lefts", len(file.array("lefts")) - 1),
    "thresholds are not all finite": lambda file: file.poke("thresholds", np.nan),
    "answers are too large": lambda file: file.poke("answers", 1e308),
    "wrong type or shape": lambda file: file.put("lefts", file.array("lefts").astype(float)),
    "'threshold' is not a finite number": lambda file: file.model.update(threshold=float("nan")),
    "classes do not match": lambda file: file.model["classes"].pop(),
    "not valid text": lambda file: file.model.update(classes=["normal", "dos", "\ud800"]),
    "does not know, 'Path'": lambda file: file.trees.update(part="Path"),
    "'scorer' has the wrong type": lambda file: file.model.update(scorer=file.model["encoder"]),
    "lacks a field": lambda file: file.model.pop("classes"),
    "scaling of 'bytes'": lambda file: file.model["encoder"]["numbers"][0].update(scale=0),
    "named twice": lambda file: file.model["encoder"]["categories"][0].update(values=["a"] * 4),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named(cause, tmp_path):
    DAMAGE[cause](file := Opened())
    assert cause in refusal(file.write(tmp_path / "model"))


@pytest.mark.parametrize(
    "scorer",
    [
        RelativeDistance(np.ones((1, 1), np.float32), np.float32([1e-45])),
        Surprise(np.array([[-1e308]]), np.ones((1, 1)), np.ones(1)),
        Surprise(np.ones((1, 1)), np.array([[1e308]]), np.ones(1)),
        Surprise(np.ones((1, 1)), np.ones((1, 1)), np.array([5e-324])),
    ],
)
def test_finite_numbers_that_could_give_an_infinite_score_are_refused(scorer):
    with pytest.raises(ValueError, match=r"divide by|overflow"):
        scorer.check(1)


def test_other_files_are_refused(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent")
    assert "directory" in refusal(tmp_path)
    assert "unusual way" in refusal(Opened().write(tmp_path / "model", zipfile.ZIP_BZIP2))
    for content in (b"", pickle.dumps({}), FOREST.read_bytes()[:-40]):
        (tmp_path / "model").write_bytes(content)
        assert "not a Redshank model" in refusal(tmp_path / "model")


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def test_no_wrong_value_or_byte_does_worse_than_a_refusal(tmp_path):
    file, path, rows, refused = Opened(), tmp_path / "model", connections(20)[0], []

    def attempt():
        try:
            model = load_model(path)
        except FileError:
            refused.append(path)
        else:
            assert set(model.encoder.columns) - set(rows.columns) or np.isfinite(model.outputs(rows)).all()

    for holder, key in places(file.manifest):
        original = holder[key]
        for holder[key] in (None, -1, 10**400, 1e308, "x", [[]], {}):
            file.write(path, zipfile.ZIP_STORED)
            attempt()
        holder[key] = original
    content, random = FOREST.read_bytes(), np.random.default_rng(0)
    for offset in random.integers(len(content), size=400):
        path.write_bytes(content[:offset] + random.bytes(1) + content[offset + 1 :])
        attempt()
    assert len(refused) > 500


def test_a_failed_save_leaves_the_old_file_whole(tmp_path):
    class Unlisted(Trees):
        pass

    model, path = load_model(FOREST), tmp_path / "model"
    path.write_bytes(b"old")
    unlisted = replace(model.scorer, probabilities=Unlisted(**vars(model.scorer.probabilities)))
    with pytest.raises(FileError, match="Unlisted is not among the parts"):
        save_model(replace(model, scorer=unlisted), path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
