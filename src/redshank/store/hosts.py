"""Each host's profile, as each origin last saw it."""

from collections.abc import Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from redshank.schema.addresses import address_number, address_text
from redshank.schema.stored import HostProfile
from redshank.store.database import Store
from redshank.store.documents import decode
from redshank.store.incidents import in_groups
from redshank.store.tables import hosts


def save_profiles(store: Store, origin: str, profiles: Sequence[HostProfile]) -> None:
    """Hosts that are not among these keep the profile that they had."""
    now = datetime.now(UTC)
    with store.writing() as connection:
        for some in in_groups(profiles):
            addresses = [each.address for each in some]
            connection.execute(hosts.delete().where(hosts.c.origin == origin, hosts.c.address.in_(addresses)))
            rows = [{"address": each.address, "profile": each, "as_of": each.as_of} for each in some]
            connection.execute(hosts.insert().values(origin=origin, stored_at=now), rows)


def find_profile(store: Store, address: str) -> HostProfile | None:
    """The latest, by the data's clock."""
    if (number := address_number(address)) is None:
        return None
    query = sa.select(hosts.c.profile).where(hosts.c.address == address_text(number))
    with store.reading() as connection:
        document = connection.scalar(query.order_by(hosts.c.as_of.desc(), hosts.c.stored_at.desc()).limit(1))
    return decode(HostProfile, document) if document else None
