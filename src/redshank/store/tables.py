"""Every table. A change here needs a migration, and a test holds the two equal."""

from typing import Any

import sqlalchemy as sa

from redshank.store.columns import SERIAL, Document, Text, Time

metadata = sa.MetaData()


def _required(name: str, kind: Any, *more: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *more, nullable=False, **options)


def _serial(name: str = "id") -> sa.Column[int]:
    return sa.Column(name, SERIAL, primary_key=True)


def _owner(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE")


state = sa.Table(
    "state",  # one row
    metadata,
    sa.Column("id", Text, primary_key=True),  # random, and names the folder of a PostgreSQL store
    _required("change", sa.BigInteger),  # the last that was handed out
)

incidents = sa.Table(
    "incidents",  # narrow, so that filters are quick; the rest is in `documents`
    metadata,
    _serial("number"),
    _required("id", Text, unique=True),
    _required("origin", Text),
    _required("status", Text),
    _required("is_lead", sa.Boolean),
    _required("severity", Text),
    _required("score", sa.Double),
    _required("start", Time),
    _required("end", Time),
    _required("kinds", Text),  # each between commas
    _required("digest", Text),  # of the document
    _required("change", sa.BigInteger, index=True),
    _required("stored_at", Time),
    _required("changed_at", Time, index=True),
    sa.Column("merged_into", Text, index=True),
    sa.Column("allowed_by", sa.BigInteger),  # the allow rule that hides it, or once did
    _required("words", Text),  # what a search looks through
    sa.Index("ix_incidents_origin", "origin", "end"),
    sa.Index("ix_incidents_tally", "status", "severity", "is_lead", "kinds", "start", "end"),
)
sa.Index(
    "ix_incidents_rank",
    incidents.c.is_lead,
    incidents.c.score.desc(),
    *incidents.c["start", "id", "status", "severity", "kinds", "end"],
)

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("incident", SERIAL, _owner("incidents.number"), primary_key=True, autoincrement=False),
    _required("document", Document),  # the whole `Incident`
)

parties = sa.Table(
    "parties",
    metadata,
    sa.Column("key", sa.LargeBinary, primary_key=True),  # of an address or a name; a network is a range of keys
    sa.Column("incident", sa.BigInteger, _owner("incidents.number"), primary_key=True),
    sa.Index("ix_parties_incident", "incident", "key"),
)

verdicts = sa.Table(
    "verdicts",
    metadata,
    _serial(),
    _required("incident_id", Text, index=True),  # follows a merge
    sa.Column("moved_from", Text),  # the incident that it was given on, if it has followed one
    _required("verdict", Text),  # "confirmed" or "benign"
    _required("note", Text, server_default=""),
    sa.Column("incident", Document),  # as it was when judged
    _required("given_by", Text),
    _required("given_at", Time),
    sa.Column("undone_by", Text),
    sa.Column("undone_at", Time),
)

allow_rules = sa.Table(
    "allow_rules",
    metadata,
    _serial(),
    _required("rule", Document),  # an `AllowRule`
    sa.Column("verdict_id", sa.BigInteger, _owner("verdicts.id")),
    _required("given_by", Text),
    _required("given_at", Time),
    sa.Column("expires_at", Time),
    sa.Column("undone_by", Text),
    sa.Column("undone_at", Time),
)

hosts = sa.Table(
    "hosts",
    metadata,
    sa.Column("address", Text, primary_key=True),
    sa.Column("origin", Text, primary_key=True),
    _required("profile", Document),  # a `HostProfile`
    _required("as_of", Time),  # by the data's clock
    _required("stored_at", Time),
)

sensors = sa.Table(
    "sensors",
    metadata,
    sa.Column("origin", Text, primary_key=True),
    _required("kind", Text),  # "watch", "sensor" or "analyze"
    _required("source", Text),  # what it reads, in words
    _required("started_at", Time),
    _required("seen_at", Time),
    _required("is_running", sa.Boolean),
    _required("health", Document),
)

wishes = sa.Table(
    "wishes",
    metadata,
    sa.Column("sensor", Text, primary_key=True),
    _required("is_paused", sa.Boolean),
    _required("capture_filter", Text),
    _required("given_by", Text),
    _required("given_at", Time),
)

outbox = sa.Table(
    "outbox",
    metadata,
    _serial(),
    _required("output", Text),  # its name, never its URL
    _required("origin", Text),
    _required("incident_id", Text, _owner("incidents.id")),
    _required("severity", Text),
    _required("queued_at", Time),
    _required("attempts", sa.Integer, server_default="0"),  # that failed
    sa.Column("sent_at", Time),
    sa.UniqueConstraint("incident_id", "output", "severity"),
    sa.Index("ix_outbox_waiting", "origin", "output", "sent_at"),
)

outbox_marks = sa.Table(
    "outbox_marks",
    metadata,
    sa.Column("origin", Text, primary_key=True),
    _required("change", sa.BigInteger),  # up to which its incidents have been queued
)

blocks = sa.Table(
    "blocks",
    metadata,
    _serial(),
    _required("address", Text, index=True),
    _required("action", Text),  # "drop", "reset", or "refused"
    _required("is_dry_run", sa.Boolean),
    _required("origin", Text),
    _required("incident_id", Text, index=True),
    _required("reason", Text),
    _required("decided_at", Time),
    _required("expires_at", Time, index=True),  # at once, for a refusal
    sa.Column("undone_by", Text),  # null where the watcher lifted it
    sa.Column("undone_at", Time),
)

share_reports = sa.Table(
    "share_reports",
    metadata,
    _serial(),
    _required("team", Text),  # the origin of the engines' incidents
    _required("share", sa.Integer),
    _required("shares", sa.Integer),
    _required("reached", sa.BigInteger),
    _required("panes", sa.BigInteger),
    sa.Column("now", Time),
    _required("is_settled", sa.Boolean),
    _required("evidence", Document),
)

users = sa.Table(
    "users",
    metadata,
    _serial(),
    _required("name", Text, unique=True),
    _required("role", Text),  # "viewer" or "analyst"
    _required("password_hash", Text),
    _required("created_at", Time),
)

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("digest", Text, primary_key=True),  # of the cookie
    _required("user_id", sa.BigInteger, _owner("users.id")),
    _required("created_at", Time),
    _required("expires_at", Time),
)

tokens = sa.Table(
    "tokens",
    metadata,
    _serial(),
    _required("digest", Text, unique=True),  # of the secret
    _required("purpose", Text),  # "api", or "link" for one that logs in once
    _required("name", Text, server_default=""),
    sa.Column("user_id", sa.BigInteger, _owner("users.id")),
    sa.Column("role", Text),
    _required("created_at", Time),
    sa.Column("used_at", Time),
    sa.Column("expires_at", Time),
)
