import re
from pathlib import Path

import polars as pl
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from redshank.schema.addresses import ADDRESS, address_number
from redshank.schema.settings import AllowRule
from redshank.store import migrations, open_store, opening
from redshank.store.accounts import User
from redshank.store.allow_rules import active_rules
from redshank.store.blocks import list_blocks
from redshank.store.credentials import log_in, session_user, token_user
from redshank.store.flows.parts import address_hashes
from redshank.store.hosts import find_profile
from redshank.store.incidents import find_incident, incidents_of_host
from redshank.store.outbox import waiting
from redshank.store.sensors import list_sensors
from redshank.store.tables import metadata, verdicts
from tests.support.incidents import chart, flow


def test_the_migrations_build_the_declared_tables(store):
    with store.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "redshank_version"})
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == str(opening.STORE_VERSION)


def test_a_store_of_version_1_opens(store_location, monkeypatch):
    migrate, dump = migrations.migrate, Path(__file__).with_name("version_1.sql").read_text()
    monkeypatch.setattr(migrations, "migrate", lambda connection: migrate(connection, "1"))
    with open_store(store_location) as old, old.writing() as connection:
        is_postgresql = connection.dialect.name == "postgresql"
        for statement in (re.sub(r"\bX'", r"'\\x", dump) if is_postgresql else dump).splitlines()[1:]:
            connection.exec_driver_sql(statement)
    monkeypatch.setattr(migrations, "migrate", migrate)
    with open_store(store_location) as store, store.reading() as connection:
        found = find_incident(store, "bbbb")
        scan, _ = found.incident.evidence
        assert (found.incident.id, found.status, incidents_of_host(store, "files")) == ("aaaa", "confirmed", [found])
        assert (scan.example, scan.chart) == (flow(), chart("bars", "Ports", "port", 1, 60, [3, 5]))
        assert [(row.incident_id, row.given_by) for row in connection.execute(verdicts.select())] == [("aaaa", "ada")]
        assert find_profile(store, "10.0.0.7").figures[0].usual == (5, 6)
        assert list_sensors(store)[0].health == {"flows": 7}
        assert log_in(store, "ada", "correct horse battery")
        assert [session_user(store, "session"), token_user(store, "token")] == [
            User("ada", "analyst"),
            User("token:siem", "viewer"),
        ]
        assert [each.rule for each in active_rules(store)] == [AllowRule(domain=("*.example.com",), port=(443,))]
        assert [each.incident for each in waiting(store, "gate", "mail", 9)] == [found.incident]
        assert [(each.address, each.state) for each in list_blocks(store)] == [("10.0.0.7", "active")]


def test_the_index_of_addresses_is_as_version_1_wrote_it():
    addresses = pl.Series([address_number("10.0.0.7"), address_number("2001:db8::1")], dtype=ADDRESS)
    assert sorted(address_hashes([addresses])) == [2045454734, 2852224421]
