"""What makes a destination suspect, for beacons and uploads alike. Each sign is a point for or against."""

from datetime import timedelta

import polars as pl

from redshank.detect.detector import Finding
from redshank.detect.outcomes import port_rank
from redshank.detect.site import Site
from redshank.schema.addresses import address_text
from redshank.schema.protocols import SERVICE_PORT
from redshank.schema.settings import DestinationSettings
from redshank.schema.wording import counted


def destination_signs(site: Site, limits: DestinationSettings) -> dict[str, pl.Expr]:
    """For rows that `Popularity.describe` has been over, and that have `server_name` and `dst_port`."""
    clients, is_outbound = pl.col("clients"), pl.col("from_home")
    return {
        "is_popular": is_outbound & (clients >= limits.popular_clients),
        "is_rare": is_outbound & (clients < limits.popular_clients) & (site.popularity.hosts >= limits.site_hosts),
        "is_new": pl.col("first_seen") >= pl.lit(site.start) + timedelta(hours=limits.new_hours),
        "is_nameless": pl.col("server_name").is_null(),
        "is_odd_port": port_rank("dst_port") < SERVICE_PORT,
    }


def destination_name(finding: Finding) -> str:
    address = address_text(finding["targets"][0])
    return f"{finding['server_name']} ({address})" if finding["server_name"] else address


def destination_targets(finding: Finding) -> tuple[str, ...]:
    return (*filter(None, [finding["server_name"]]), *map(address_text, finding["targets"][:-1] or finding["targets"]))


def destination_remarks(finding: Finding) -> list[str]:
    others = finding["clients"] - 1
    remarks = {
        "is_rare": f"{counted(others, 'other host')} here uses it" if others else "no other host here uses it",
        "is_new": "it is new here",
        "is_nameless": "no server name was given",
        "is_odd_port": "the port is unusual",
    }
    return [text for sign, text in remarks.items() if finding[sign]]
