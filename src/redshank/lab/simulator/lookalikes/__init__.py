"""Harmless traffic that is shaped like an attack. A detector should stay silent on each of these scenes."""

from .fanning import backscatter, bittorrent, heavy_page, passive_ftp, traceroute
from .housekeeping import dhcp, mdns, ssdp
from .logins import administration
from .lookups import blocklist_lookups, cdn_lookups
from .polling import ntp, syn_retries, update_checks
from .uploads import backup, speed_test

__all__ = [
    "SCENES",
    "administration",
    "backscatter",
    "backup",
    "bittorrent",
    "blocklist_lookups",
    "cdn_lookups",
    "dhcp",
    "heavy_page",
    "mdns",
    "ntp",
    "passive_ftp",
    "speed_test",
    "ssdp",
    "syn_retries",
    "traceroute",
    "update_checks",
]

# Backscatter is left out: it does not get through an office's gateway on an ordinary day.
SCENES = (
    dhcp,
    mdns,
    ssdp,
    ntp,
    update_checks,
    passive_ftp,
    traceroute,
    bittorrent,
    speed_test,
    backup,
    heavy_page,
    syn_retries,
    cdn_lookups,
    blocklist_lookups,
    administration,
)
