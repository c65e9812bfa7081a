"""What a real broker lets each credential do."""

import asyncio
import shutil
import ssl

import pytest

from redshank.pipeline.cluster.broker import folder
from redshank.pipeline.cluster.broker.access import find_access
from redshank.pipeline.cluster.broker.connection import BROKER_ERRORS, Access, RefusedError, connect
from redshank.schema.errors import FileError, RedshankError, UsageError


def publish(broker, credential, subject, data=b"x"):
    """Whether the broker answered."""

    async def work(client):
        try:
            return bool(await client.request(subject, data, 0.3))
        except BROKER_ERRORS:
            assert "permissions violation" in str(client.last_error)
            return False

    return broker.run(work, credential)


def stored(broker):
    return [(each.subject, each.data) for each in broker.messages(broker.credentials["engine"])]


def test_a_sensor_publishes_only_under_its_own_name(secure_broker):
    north = secure_broker.credentials["north"]
    assert publish(secure_broker, north, "redshank.data.north")
    for subject in ("redshank.data.south", "redshank.control.south", "$JS.API.STREAM.DELETE.REDSHANK"):
        assert not publish(secure_broker, north, subject, b"")
    assert stored(secure_broker) == [("redshank.data.north", b"x")]


def test_a_sensor_hears_only_its_own_wishes_and_its_replies_stay_with_it(secure_broker):
    async def work(engine):
        north = await connect(find_access(None, secure_broker.credentials["north"]))
        subjects = (">", "redshank.data.*", "redshank.control.south", "redshank.control.north")
        *others, own = [await north.subscribe(subject) for subject in subjects]
        overheard = await engine.subscribe("redshank.control.south")
        await engine.flush()
        await north.publish("redshank.data.north", b"x", reply="redshank.control.south")
        await north.request("redshank.data.north", b"y")
        await engine.flush()
        assert overheard.pending_msgs == 0
        for subject in ("redshank.data.south", "redshank.control.south", "redshank.control.north"):
            await engine.publish(subject, subject.encode())
        assert (await own.next_msg(5)).data == b"redshank.control.north"
        assert [each.pending_msgs for each in others] == [0, 0, 0]
        await north.close()

    secure_broker.run(work, secure_broker.credentials["engine"])


def test_no_credential_or_another_brokers_is_refused(secure_broker, tmp_path):
    with pytest.raises(RefusedError, match="add --credential"):
        publish(secure_broker, None, "redshank.data.north")
    stranger = folder.create(tmp_path / "other", [secure_broker.url], ["north"], 10**9)[1]
    with pytest.raises(RefusedError, match="cannot be trusted"):
        publish(secure_broker, stranger, "redshank.data.north")

    for certificate in (None, stranger):
        trusting = ssl.create_default_context(cafile=secure_broker.folder / "ca.pem")
        if certificate:
            trusting.load_cert_chain(certificate)
        with pytest.raises(RedshankError, match="refuses"):
            asyncio.run(connect(Access(f"tls://{secure_broker.url}", "north", trusting)))
    assert stored(secure_broker) == []


def test_a_credential_never_speaks_plain_text(broker, tmp_path):
    credential = folder.create(tmp_path / "other", [broker.url], ["north"], 10**9)[1]
    with pytest.raises(RefusedError, match="offers no TLS"):
        publish(broker, credential, "redshank.data.north")


def test_revoking_cuts_a_sensor_off_for_good_and_leaves_the_others(secure_broker, tmp_path, cli):
    old, south = (
        shutil.copy(secure_broker.credentials["north"], tmp_path / "old.pem"),
        secure_broker.credentials["south"],
    )
    before = south.read_bytes()

    async def work(north):
        other = await connect(find_access(None, south))
        assert cli("broker", "revoke", secure_broker.folder, "north").returncode == 0
        secure_broker.reload()
        assert b'"seq"' in (await other.request("redshank.data.south", b"x", 5)).data
        await other.close()
        with pytest.raises(BROKER_ERRORS):
            await north.request("redshank.data.north", b"x", 0.3)

    secure_broker.run(work, old)
    new = folder.add(secure_broker.folder, ["north", "west"])
    secure_broker.reload()
    secure_broker.reload()
    with pytest.raises(RefusedError, match="refuses this credential"):
        publish(secure_broker, old, "redshank.data.north")
    assert all(publish(secure_broker, path, f"redshank.data.{path.stem}") for path in new)
    assert [subject[14:] for subject, _ in stored(secure_broker)] == ["south", "north", "west"]
    assert south.read_bytes() == before


def test_one_command_writes_private_files_and_overwrites_none(cli, tmp_path):
    command = ("broker", "init", tmp_path / "broker", "--address", "broker.example:4300", "--sensor", "dmz")
    done = cli(*command)
    accesses = [find_access(None, tmp_path / path) for path in done.stdout.split()]
    assert [(each.name, each.url) for each in accesses] == [(n, "tls://broker.example:4300") for n in ("engine", "dmz")]
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "broker").rglob("*"))
    assert "it is not empty" in cli(*command).stderr


@pytest.mark.parametrize("name", ["a.b", "*", ">", "../x", 'a"b', "", "engine", "North", "x" * 64])
def test_a_name_that_is_taken_or_would_mean_more_is_refused(tmp_path, name):
    with pytest.raises(UsageError):
        folder.create(tmp_path / "broker", ["localhost"], ["north", name], 10**9)
    assert not (tmp_path / "broker").exists()


@pytest.mark.parametrize("broker", ["192.0.2.1", "nats://broker.example:4222", "127.0.0.1.example", "[2001:db8::1]:1"])
def test_plain_text_is_refused_off_loopback(broker):
    with pytest.raises(RedshankError, match="plain text is refused"):
        find_access(broker, None)


def test_a_credential_that_is_damaged_or_public_is_refused(tmp_path):
    [path] = folder.create(tmp_path / "broker", ["localhost"], [], 10**9)
    path.write_text(path.read_text()[:200])
    with pytest.raises(FileError, match="damaged"):
        find_access(None, path)
    path.chmod(0o644)
    with pytest.raises(FileError, match="chmod 600"):
        find_access(None, path)
