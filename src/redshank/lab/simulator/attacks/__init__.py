"""Single attacks. `start` is in seconds into the simulation, and `rate` in attempts a second.

Any address may be inside the office or outside it. The office's hosts answer on their `open_ports`.
"""

from .callbacks import beacon, exfiltration, inbound_beacon
from .floods import amplification, slow_dos, syn_flood, udp_flood
from .forgeries import arp_spoofing, malformed
from .logins import lateral_movement, password_guessing, password_spraying
from .names import dns_tunnel, generated_domains
from .scans import host_sweep, port_scan

__all__ = [
    "amplification",
    "arp_spoofing",
    "beacon",
    "dns_tunnel",
    "exfiltration",
    "generated_domains",
    "host_sweep",
    "inbound_beacon",
    "lateral_movement",
    "malformed",
    "password_guessing",
    "password_spraying",
    "port_scan",
    "slow_dos",
    "syn_flood",
    "udp_flood",
]
