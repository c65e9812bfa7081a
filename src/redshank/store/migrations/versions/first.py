"""The first version."""

import secrets

import sqlalchemy as sa
from alembic import op

revision, down_revision = "1", None
_TIME = sa.DateTime(timezone=True)
_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "blocks",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("is_dry_run", sa.Boolean(), nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("incident_id", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("decided_at", _TIME, nullable=False),
        sa.Column("expires_at", _TIME, nullable=False),
        sa.Column("undone_by", sa.Text),
        sa.Column("undone_at", _TIME),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_blocks_address", "blocks", ["address"])
    op.create_index("ix_blocks_expires_at", "blocks", ["expires_at"])
    op.create_index("ix_blocks_incident_id", "blocks", ["incident_id"])
    op.create_table(
        "hosts",
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("profile", sa.Text, nullable=False),
        sa.Column("as_of", _TIME, nullable=False),
        sa.Column("stored_at", _TIME, nullable=False),
        sa.PrimaryKeyConstraint("address", "origin"),
    )
    op.create_table(
        "incidents",
        sa.Column("number", _SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("is_lead", sa.Boolean(), nullable=False),
        sa.Column("severity", sa.Text, nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("start", _TIME, nullable=False),
        sa.Column("end", _TIME, nullable=False),
        sa.Column("kinds", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("change", sa.BigInteger(), nullable=False),
        sa.Column("stored_at", _TIME, nullable=False),
        sa.Column("changed_at", _TIME, nullable=False),
        sa.Column("merged_into", sa.Text),
        sa.Column("allowed_by", sa.BigInteger()),
        sa.Column("words", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("ix_incidents_change", "incidents", ["change"])
    op.create_index("ix_incidents_changed_at", "incidents", ["changed_at"])
    op.create_index("ix_incidents_merged_into", "incidents", ["merged_into"])
    op.create_index("ix_incidents_origin", "incidents", ["origin", "end"])
    op.create_index(
        "ix_incidents_rank",
        "incidents",
        ["is_lead", sa.literal_column("score DESC"), "start", "id", "status", "severity", "kinds", "end"],
    )
    op.create_index("ix_incidents_tally", "incidents", ["status", "severity", "is_lead", "kinds", "start", "end"])
    op.create_table(
        "outbox",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("output", sa.Text, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("incident_id", sa.Text, nullable=False),
        sa.Column("severity", sa.Text, nullable=False),
        sa.Column("queued_at", _TIME, nullable=False),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("sent_at", _TIME),
        sa.ForeignKeyConstraint(["incident_id"], ["incidents.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("incident_id", "output", "severity"),
    )
    op.create_index("ix_outbox_waiting", "outbox", ["origin", "output", "sent_at"])
    op.create_table(
        "outbox_marks",
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("change", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("origin"),
    )
    op.create_table(
        "sensors",
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("started_at", _TIME, nullable=False),
        sa.Column("seen_at", _TIME, nullable=False),
        sa.Column("is_running", sa.Boolean(), nullable=False),
        sa.Column("health", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("origin"),
    )
    op.create_table(
        "wishes",
        sa.Column("sensor", sa.Text, nullable=False),
        sa.Column("is_paused", sa.Boolean(), nullable=False),
        sa.Column("capture_filter", sa.Text, nullable=False),
        sa.Column("given_by", sa.Text, nullable=False),
        sa.Column("given_at", _TIME, nullable=False),
        sa.PrimaryKeyConstraint("sensor"),
    )
    op.create_table(
        "state",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("change", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "users",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("password_hash", sa.Text, nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "verdicts",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("moved_from", sa.Text),
        sa.Column("incident_id", sa.Text, nullable=False),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.Column("note", sa.Text, server_default="", nullable=False),
        sa.Column("incident", sa.Text),
        sa.Column("given_by", sa.Text, nullable=False),
        sa.Column("given_at", _TIME, nullable=False),
        sa.Column("undone_by", sa.Text),
        sa.Column("undone_at", _TIME),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_verdicts_incident_id", "verdicts", ["incident_id"])
    op.create_table(
        "allow_rules",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("rule", sa.Text, nullable=False),
        sa.Column("verdict_id", sa.BigInteger()),
        sa.Column("given_by", sa.Text, nullable=False),
        sa.Column("given_at", _TIME, nullable=False),
        sa.Column("expires_at", _TIME),
        sa.Column("undone_by", sa.Text),
        sa.Column("undone_at", _TIME),
        sa.ForeignKeyConstraint(["verdict_id"], ["verdicts.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "documents",
        sa.Column("incident", _SERIAL, autoincrement=False, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["incident"], ["incidents.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("incident"),
    )
    op.create_table(
        "parties",
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("incident", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["incident"], ["incidents.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key", "incident"),
    )
    op.create_index("ix_parties_incident", "parties", ["incident", "key"])
    op.create_table(
        "share_reports",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("team", sa.Text, nullable=False),
        sa.Column("share", sa.Integer(), nullable=False),
        sa.Column("shares", sa.Integer(), nullable=False),
        sa.Column("reached", sa.BigInteger(), nullable=False),
        sa.Column("panes", sa.BigInteger(), nullable=False),
        sa.Column("now", _TIME),
        sa.Column("is_settled", sa.Boolean(), nullable=False),
        sa.Column("evidence", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("user_id", sa.BigInteger(), nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("expires_at", _TIME, nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("purpose", sa.Text, nullable=False),
        sa.Column("name", sa.Text, server_default="", nullable=False),
        sa.Column("user_id", sa.BigInteger()),
        sa.Column("role", sa.Text),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("used_at", _TIME),
        sa.Column("expires_at", _TIME),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("digest"),
    )
    op.execute(sa.text("INSERT INTO state (id, change) VALUES (:id, 0)").bindparams(id=secrets.token_hex(6)))
