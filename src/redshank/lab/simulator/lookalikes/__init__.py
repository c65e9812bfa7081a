"""Harmless traffic that is shaped like an attack. A detector should stay silent on each of these scenes."""

from .fanning import backscatter, bittorrent, heavy_page, passive_ftp, traceroute
from .housekeeping import dhcp, mdns, ssdp
from .idling import branch_long_polling, connection_pool, long_polling
from .logins import administration, configuration_runs, help_desk, login_monitor, typos
from .lookups import blocklist_lookups, cdn_lookups
from .polling import ntp, syn_retries, telemetry, update_checks, uptime_monitor
from .uploads import backup, cloud_drive, nightly_backup, speed_test, video_call

__all__ = [
    "SCENES",
    "administration",
    "backscatter",
    "backup",
    "bittorrent",
    "blocklist_lookups",
    "branch_long_polling",
    "cdn_lookups",
    "cloud_drive",
    "configuration_runs",
    "connection_pool",
    "dhcp",
    "heavy_page",
    "help_desk",
    "login_monitor",
    "long_polling",
    "mdns",
    "nightly_backup",
    "ntp",
    "passive_ftp",
    "speed_test",
    "ssdp",
    "syn_retries",
    "telemetry",
    "traceroute",
    "typos",
    "update_checks",
    "uptime_monitor",
    "video_call",
]

# Backscatter is left out: it does not get through an office's gateway on an ordinary day. So are the scenes that
# need several days or a branch.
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
    login_monitor,
    typos,
    configuration_runs,
    help_desk,
    telemetry,
    uptime_monitor,
    cloud_drive,
    video_call,
    connection_pool,
    long_polling,
)
