import os
import subprocess
import sys
from dataclasses import replace

import pytest
import sqlalchemy as sa

from redshank.schema.errors import RedshankError
from redshank.store import StoreError, open_store
from redshank.store.checkpoints import claiming, find_checkpoint, saving_checkpoint
from redshank.store.incidents import count_incidents
from redshank.store.private import writing_durably
from redshank.store.publishing import publish
from tests.support.incidents import story
from tests.support.stored_flows import steady_flows, store_flows

_WRITER = """
import sys
from redshank.store import open_store
from redshank.store.database import next_change
import redshank.store.migrations
print(flush=True), input()
store = open_store(sys.argv[1])
for _ in range(20):
    with store.writing() as connection:
        print(next_change(connection))
"""


def test_two_processes_can_make_one_store_at_once(store_location):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    writers = [subprocess.Popen([sys.executable, "-c", _WRITER, store_location], **pipes) for _ in range(2)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write("\n")
    assert sorted(int(line) for writer in writers for line in writer.communicate()[0].split()) == [*range(1, 41)]


def test_everything_is_private_whatever_the_umask(store_location):
    before = os.umask(0)
    try:
        with open_store(store_location) as store:
            publish(store, "a", [story()])
            store_flows(store, steady_flows(5))
            with saving_checkpoint(store, "../a") as stream:
                stream.write(b"state")
            modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in (store.folder, *store.folder.rglob("*"))}
    finally:
        os.umask(before)
    assert modes == {(True, 0o700), (False, 0o600)}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_what_root_adds_belongs_to_the_owner_of_the_store(tmp_path):
    (folder := tmp_path / "store").mkdir()
    os.chown(folder, 4242, 4242)
    with open_store(folder) as store, claiming(store, "a"):
        store_flows(store, steady_flows(5))
        with saving_checkpoint(store, "a"):
            pass
        assert {path.stat().st_uid for path in folder.rglob("*")} == {4242}


def test_a_link_in_the_place_of_a_draft_is_not_followed(tmp_path):
    (other := tmp_path / "other").write_text("mine")
    (tmp_path / ".file.part").symlink_to(other)
    with writing_durably(tmp_path / "file") as stream:
        stream.write(b"new")
    assert (other.read_text(), (tmp_path / "file").read_text()) == ("mine", "new")


def test_a_password_from_a_file_outlasts_a_change_of_user(postgresql_url, tmp_path, monkeypatch):
    (passwords := tmp_path / "pgpass").touch(0o600)
    passwords.write_text(f"*:*:*:*:{(password := sa.make_url(postgresql_url).password or 'hunter2')}")
    monkeypatch.setenv("PGPASSFILE", str(passwords))
    with open_store(postgresql_url) as store:
        store.prepare_for_another_user()
        passwords.unlink()
        with store.reading() as connection:
            assert connection.connection.driver_connection.info.password == password


def test_a_checkpoint_is_replaced_whole_or_not_at_all(sqlite_store):
    assert find_checkpoint(sqlite_store, "a") is None
    with saving_checkpoint(sqlite_store, "a") as stream:
        stream.write(b"first")
    with pytest.raises(StoreError, match="No space"), saving_checkpoint(sqlite_store, "a") as stream:
        stream.write(b"second")
        raise OSError(28, "No space left on device")
    path = find_checkpoint(sqlite_store, "a")
    assert (path.read_bytes(), list(path.parent.iterdir())) == (b"first", [path])


def test_a_store_from_a_newer_release_is_refused(store, store_location):
    with store.writing() as connection:
        connection.exec_driver_sql("UPDATE redshank_version SET version_num = '99'")
    with pytest.raises(StoreError, match=r"version 99.*upgrade Redshank"):
        open_store(store_location)


def test_listing_makes_no_store(store_location, tmp_path):
    with pytest.raises(StoreError, match="there is no store here"):
        open_store(store_location, create=False)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "opened", "cause"),
    [("notes.txt", "", "is no store"), ("notes.txt", "notes.txt", "is a file"), ("redshank.db", "", "not a database")],
)
def test_other_files_are_left_alone(tmp_path, name, opened, cause):
    (tmp_path / name).write_text("mine" * 500)
    with pytest.raises(StoreError, match=cause):
        open_store(tmp_path / opened)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine" * 500]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ada:hunter2@/db?host={}",
        "postgresql://ada@/db?host={}&password=hunter2",
        "postgresql://ada:x@hunter2@/db?host={}",
        "postgresql://ada:x@y/hunter2@/db?host={}",
        "postgresql://ada:hunter2/db?host={}",
        "postgresql:/ada:hunter2@/db?host={}",
        "mysql://ada:hunter2@/db?host={}",
    ],
)
def test_no_message_holds_the_password(url, tmp_path):
    with pytest.raises(RedshankError) as refusal:
        open_store(url.format(tmp_path))
    assert "hunter2" not in str(refusal.value) and "\n" not in str(refusal.value)


def test_a_full_database_says_so_and_stays_whole(sqlite_store):
    publish(sqlite_store, "a", [story()])
    with pytest.raises(StoreError, match="database or disk is full"), sqlite_store.writing() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        publish(sqlite_store, "a", [replace(story(), id=f"{number}") for number in range(20)])
    assert count_incidents(sqlite_store).by_status == {"open": 1}


def test_a_lost_connection_is_one_error_and_the_next_call_works(postgresql_url):
    with open_store(postgresql_url) as store:
        with pytest.raises(StoreError, match="terminating connection"), store.writing() as connection:
            publish(store, "a", [story()])
            connection.execute(sa.text("SELECT pg_terminate_backend(pg_backend_pid())"))
        assert publish(store, "a", [story()]).added
