"""Blocks, and refusals to block. The store says what should hold, and the watcher that made a block carries it out."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

import sqlalchemy as sa

from redshank.schema.addresses import address_number, address_text
from redshank.schema.errors import UsageError
from redshank.store.database import Store
from redshank.store.tables import blocks, incidents

_ROW = blocks.c
_REFUSAL_DAYS, _LONGEST_DAYS = 7, 100_000


@dataclass(frozen=True, kw_only=True)
class Block:
    id: int = 0  # the store gives it
    address: str
    action: Literal["drop", "reset", "refused"]
    is_dry_run: bool
    origin: str
    incident_id: str
    reason: str
    decided_at: datetime
    expires_at: datetime
    undone_by: str | None = None  # a person; None where the watcher lifted it
    undone_at: datetime | None = None

    @property
    def ends_at(self) -> datetime:
        return self.undone_at or self.expires_at

    @property
    def state(self) -> Literal["refused", "undone", "lifted", "expired", "dry run", "active"]:
        if self.action == "refused":
            return "refused"
        if self.undone_at:
            return "undone" if self.undone_by else "lifted"
        return "expired" if self.expires_at <= datetime.now(UTC) else "dry run" if self.is_dry_run else "active"


def list_blocks(store: Store, everything: bool = False, incident_id: str = "", limit: int = 200) -> list[Block]:
    """The newest first: those that stand, or with `everything` also those that have ended and the refusals."""
    parts = sa.select(incidents.c.id).where(incidents.c.merged_into == incident_id)
    is_about = (_ROW.incident_id == incident_id) | _ROW.incident_id.in_(parts) if incident_id else sa.true()
    return _select(store, is_about & (sa.true() if everything else _stands()), limit)


def standing_blocks(store: Store, origin: str) -> list[Block]:
    return _select(store, (_ROW.origin == origin) & _stands())


def blocks_of(store: Store, origin: str, address: str) -> list[Block]:
    """The newest first, with the refusals."""
    return _select(store, (_ROW.origin == origin) & (_ROW.address == address))


def record(store: Store, block: Block) -> None:
    """It takes the place of an earlier refusal for the same address and incident."""
    same = (blocks.c[name] == getattr(block, name) for name in ("origin", "address", "incident_id"))
    with store.writing() as connection:
        connection.execute(blocks.delete().where(_ROW.action == "refused", *same))
        connection.execute(blocks.insert(), {name: value for name, value in vars(block).items() if name != "id"})


def undo_blocks(store: Store, id_or_address: str, user: str) -> list[Block]:
    """Those that stood, and now do not."""
    if (address := address_number(id_or_address)) is not None:
        is_meant = _ROW.address == address_text(address)
    elif id_or_address.isascii() and id_or_address.isdigit() and len(id_or_address) < 19:
        is_meant = _ROW.id == int(id_or_address)
    else:
        raise UsageError(f"{id_or_address!r} is neither the number of a block nor an address")
    update = blocks.update().where(is_meant, _stands()).values(undone_by=user, undone_at=datetime.now(UTC))
    with store.writing() as connection:
        return [Block(**row) for row in connection.execute(update.returning(blocks)).mappings()]


def lift_block(store: Store, block: Block, why: str) -> None:
    values = {"undone_at": datetime.now(UTC), "reason": f"{block.reason}; lifted because {why}"}
    with store.writing() as connection:
        connection.execute(blocks.update().where(_ROW.id == block.id, _stands()).values(values))


def forget_old_blocks(store: Store) -> None:
    now, days = datetime.now(UTC), min(store.settings.incident_days, _LONGEST_DAYS)
    is_old_refusal = (_ROW.action == "refused") & (_ROW.expires_at < now - timedelta(days=_REFUSAL_DAYS))
    with store.writing() as connection:
        connection.execute(blocks.delete().where(is_old_refusal | (_ROW.expires_at < now - timedelta(days=days))))


def _stands() -> sa.ColumnElement[bool]:
    return (_ROW.action != "refused") & _ROW.undone_at.is_(None) & (_ROW.expires_at > datetime.now(UTC))


def _select(store: Store, condition: sa.ColumnElement[bool], limit: int | None = None) -> list[Block]:
    query = blocks.select().where(condition).order_by(_ROW.id.desc()).limit(limit)
    with store.reading() as connection:
        return [Block(**row) for row in connection.execute(query).mappings()]
