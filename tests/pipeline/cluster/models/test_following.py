import json
import signal
import subprocess
import sys
from contextlib import ExitStack
from hashlib import sha256

from redshank.pipeline.cluster.models.catalogue import read_version
from redshank.store import open_store
from redshank.store.filters import Filter
from redshank.store.flows.parts import current_parts, flow_folder, hour_names
from redshank.store.incidents import list_incidents
from redshank.store.sensors import list_sensors
from tests.pipeline.cluster.models.conftest import ODD, browsing, in_order, oddities
from tests.pipeline.watching.conftest import SMALL_PANES, until, watch  # noqa: F401


def hear(process, words):
    while words not in process.said:
        line = process.stderr.readline().decode()
        assert line, process.said
        process.said += line


def test_a_running_process_changes_models_and_loses_no_flow(broker, shelf, model_files, cli, watch, until, tmp_path):  # noqa: F811
    log, folder = tmp_path / "conn.log", tmp_path / "store"
    (tmp_path / "small.toml").write_text(SMALL_PANES)
    log.touch()
    arguments = "--follow", log, "--store", folder, "--config", tmp_path / "small.toml", "--broker", broker.url
    process = watch(*arguments, "--only", "model")
    store = open_store(folder)

    def send(*parts):
        with log.open("a") as stream:
            stream.write(in_order(*parts))

    def stored_flows():
        hours = (flow_folder(store) / name for name in hour_names(store))
        return sum(part.rows for hour in hours for part in current_parts(hour, "flows"))

    def alarms():
        found = list_incidents(store, Filter(host=ODD, kinds=["known_attack"]))
        return [each.observations[0].seen for one in found for each in one.incident.evidence]

    # It starts with no model. The first then judges the open pane, and the panes that close under it.
    send(browsing(0, 300), oddities(0))
    until(lambda: stored_flows() == 340)
    assert not alarms()
    assert cli("models", "publish", model_files / "keen", "--broker", broker.url).returncode == 0
    send(browsing(300, 100))
    assert until(alarms) == [40]
    send(browsing(400, 400))
    until(lambda: stored_flows() == 840)

    # One with other columns, and then a file that is no model.
    shelf.publish(*read_version(model_files / "calm", "ann"))
    hear(process, "Using version 2")
    send(browsing(80_000, 200), oddities(80_000))
    junk = b"PK\x03\x04 and no more"
    shelf.publish(junk, shelf.catalogue().current.model_copy(update={"sha256": sha256(junk).hexdigest()}))
    hear(process, "version 3: not a Redshank model")
    until(lambda: stored_flows() == 1080)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    health = list_sensors(store)[0].health
    assert (health["flows"], health["model_version"], alarms()) == (1080, 2, [40])

    # The current version is still unusable, so it comes back with the last good one.
    process = watch(*arguments, "--only", "model")
    assert "Using version 2" in process.said and "from its checkpoint" in process.said
    assert "since the checkpoint" not in process.said and "checkpoint is damaged" not in process.said
    assert "Version 1 is now current" in cli("models", "rollback", 1, "--broker", broker.url).stderr
    until(lambda: sum(alarms()) == 80)
    send(browsing(80_200, 800))
    until(lambda: stored_flows() == 1880)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    health = list_sensors(store)[0].health
    assert (health["flows"], health["model_version"], health["troubles"], sum(alarms())) == (800, 1, [], 80)
    store.close()


def test_engines_that_share_the_work_follow_too(broker, shelf, model_files, cli, until, tmp_path):  # noqa: F811
    (log := tmp_path / "conn.log").write_text(in_order(browsing(0, 300), oddities(0)))
    (tmp_path / "quick.toml").write_text("[watch]\nlook_seconds = 0.1\n")
    with open_store(tmp_path / "store") as store, ExitStack() as stack:
        for share in ("1/2", "2/2"):
            options = "--broker", broker.url, "--store", store.folder, "--config", tmp_path / "quick.toml"
            command = [sys.executable, "-m", "redshank", "engine", "--share", share, *options]
            stack.callback(stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL)).kill)
        assert cli("sensor", log, "--broker", broker.url, "--spool", tmp_path / "spool", timeout=60).returncode == 0
        until(lambda: len(list_sensors(store)) >= 2)
        shelf.publish(*read_version(model_files / "keen", "ann"))
        [found] = until(lambda: list_incidents(store, Filter(kinds=["known_attack"])))
        assert (found.incident.sources, found.incident.evidence[0].observations[0].seen) == ((ODD,), 40)
        shelf.change(lambda catalogue: catalogue.rolled_back(None))
        until(lambda: not list_incidents(store, Filter(kinds=["known_attack"])))


def test_a_sensor_cannot_touch_the_models(secure_broker, model_files, cli):
    def models(who, *arguments):
        return cli("models", *arguments, "--credential", secure_broker.credentials[who])

    async def forge(client):
        for subject in ("$KV.redshank-models.catalogue", "$JS.API.STREAM.DELETE.OBJ_redshank-models"):
            await client.publish(subject, b"{}")
        await client.flush()

    assert models("engine", "publish", model_files / "keen").returncode == 0
    secure_broker.run(forge, secure_broker.credentials["north"])
    assert json.loads(models("engine", "list", "--format", "json").stdout)["current_number"] == 1
