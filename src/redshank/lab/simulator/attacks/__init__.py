"""Single attacks. `start` is in seconds into the simulation, and `rate` in attempts a second.

Any address may be inside the office or outside it. The office's hosts answer on their `open_ports`.
"""

from .callbacks import beacon, exfiltration
from .floods import amplification, syn_flood, udp_flood
from .logins import password_guessing
from .names import dns_tunnel, generated_domains
from .scans import host_sweep, port_scan

__all__ = [
    "amplification",
    "beacon",
    "dns_tunnel",
    "exfiltration",
    "generated_domains",
    "host_sweep",
    "password_guessing",
    "port_scan",
    "syn_flood",
    "udp_flood",
]
