"""A seeded traffic simulator: the demo's capture, the tests' inputs and the benchmarks' load.

A *scene* is a function that describes one activity as a table of conversations, one row for each connection, and
names the attacks among them. A `Simulation` joins any scenes and writes them to a pcap file; nothing is ever sent.

    office = Office(seed=1, hosts=5, hours=1)
    scan = attacks.port_scan(office, office.workstations[0], [office.file_server], style="fin")
    Simulation([everyday.browsing(office), lookalikes.traceroute(office), scan]).write("scan.pcap")

Scenes live in `everyday` (ordinary work), `lookalikes` (harmless, but shaped like attacks), `attacks` and `story`
(attacks in sequence); `relays` puts any of them behind a proxy or a NAT gateway, and `disguises` hide any attack. They
know nothing of packets. Rendering knows nothing of scenes, and goes through a few conversations at a time: `packets`
decides who sends what and when, `frames` lays out the headers, `fragments` cuts them up if asked, and `pcap` merges
by time and writes. Only the first payload each way is real (`messages`); later ones are zeros.

Where packets would take too long, `Simulation.flows` gives the same traffic as a flow table (`flows`, `specimens`).
`office_days` is one site over many days: a `Workday` is an office whose `staff` come and go, and `routine` says which
scenes are played in it, the heavy-tailed ones of `unruly` among them.

Scenes draw from their office's one generator, so the same seed and the same calls in the same order give the same file.
"""

from . import attacks, disguises, everyday, lookalikes, relays, story
from .office import Office
from .presets import backbone, office_day, office_days, site_day
from .simulation import EPOCH, PlantedAttack, Scene, Simulation

__all__ = [
    "EPOCH",
    "Office",
    "PlantedAttack",
    "Scene",
    "Simulation",
    "attacks",
    "backbone",
    "disguises",
    "everyday",
    "lookalikes",
    "office_day",
    "office_days",
    "relays",
    "site_day",
    "story",
]
