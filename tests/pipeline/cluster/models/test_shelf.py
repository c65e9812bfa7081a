from hashlib import sha256

import polars as pl
import pytest

from redshank.learn.model_file import save_model
from redshank.pipeline.cluster.models.catalogue import KEPT_VERSIONS, read_version
from redshank.pipeline.training import train_model
from redshank.schema.dataset import Dataset
from redshank.schema.errors import RedshankError

BUCKET = "redshank-models"


def stored_files(broker):
    async def names(client):
        return {each.name for each in await (await client.jetstream().object_store(BUCKET)).list(ignore_deletes=True)}

    return broker.run(names)


def test_history_is_bounded_and_outlasts_the_broker(broker, shelf, model_files):
    content, version = read_version(model_files / "keen", "ann")
    for _ in range(KEPT_VERSIONS + 2):
        catalogue = shelf.publish(content, version)
    assert [each.number for each in catalogue.versions] == list(range(3, KEPT_VERSIONS + 3))
    assert stored_files(broker) == {each.file for each in catalogue.versions}
    broker.kill()
    with pytest.raises(RedshankError, match="broker"):
        shelf.catalogue()
    broker.start()
    assert shelf.catalogue() == catalogue and shelf.fetch(catalogue.current) == content


def test_rolling_back_passes_over_what_was_rolled_back(shelf, model_files):
    def roll_back(number=None):
        return shelf.change(lambda catalogue: catalogue.rolled_back(number)).current_number

    published = read_version(model_files / "keen", "ann")
    for _ in range(2):
        shelf.publish(*published)
    assert roll_back() == 1
    assert shelf.publish(*published).current_number == 3
    assert [roll_back(), roll_back(), roll_back(2)] == [1, None, 2]
    assert [bool(each.rolled_back_at) for each in shelf.catalogue().versions] == [True, False, True]
    with pytest.raises(RedshankError, match="no version 9"):
        roll_back(9)


def test_two_publishers_at_once_get_two_numbers(broker, shelf, model_files):
    from concurrent.futures import ThreadPoolExecutor

    def interrupted(catalogue):
        if not catalogue.versions:
            pool.submit(rival.publish, *read_version(model_files / "calm", "bob")).result()
        return catalogue

    with type(shelf)(shelf._access) as rival, ThreadPoolExecutor(1) as pool:
        catalogue = shelf.publish(*read_version(model_files / "keen", "ann"), interrupted)
    assert [(each.number, each.published_by) for each in catalogue.versions] == [(1, "bob"), (2, "ann")]


def test_a_file_other_than_the_one_that_was_published_is_refused(shelf, model_files):
    content, version = read_version(model_files / "keen", "ann")
    current = shelf.publish(content, version.model_copy(update={"sha256": sha256(b"other").hexdigest()})).current
    with pytest.raises(RedshankError, match="missing or damaged"):
        shelf.fetch(current)


def test_a_model_that_flows_cannot_feed_is_not_published(tmp_path):
    rows = pl.DataFrame({"serror_rate": [0.0, 1.0] * 50})
    labels = pl.Series(["normal", "dos"] * 50)
    save_model(train_model(Dataset("kdd", "csv", rows, labels, "normal"), "decision-tree"), tmp_path / "kdd")
    with pytest.raises(RedshankError, match="a flow alone does not give: serror_rate"):
        read_version(tmp_path / "kdd", "ann")
