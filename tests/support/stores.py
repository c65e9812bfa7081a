"""Fixtures: `store` runs a test on SQLite and on PostgreSQL, and `sqlite_store` on the first alone."""

import os
import uuid

import pytest


@pytest.fixture(params=["sqlite", "postgresql"])
def store_location(request, tmp_path):
    """What `--store` takes. Nothing is there yet."""
    return str(tmp_path / "store") if request.param == "sqlite" else request.getfixturevalue("postgresql_url")


@pytest.fixture
def store(store_location):
    from redshank.store import open_store

    with open_store(store_location) as opened:
        yield opened


@pytest.fixture
def sqlite_store(tmp_path):
    """Its `name` is what `--store` takes."""
    from redshank.store import open_store

    with open_store(tmp_path / "store") as opened:
        yield opened


@pytest.fixture
def postgresql_url(tmp_path, monkeypatch):
    """A schema of the test's own, with its files under `tmp_path`."""
    if not (server := os.environ.get("REDSHANK_TEST_POSTGRES")):
        pytest.skip("REDSHANK_TEST_POSTGRES does not hold the URL of a PostgreSQL server")
    import psycopg

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    schema = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield f"{server}{'&' if '?' in server else '?'}options=-csearch_path%3D{schema}"
        connection.execute(f"DROP SCHEMA {schema} CASCADE")
