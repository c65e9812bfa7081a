"""DNS tables made to order, and what the detectors make of them."""

import random
from datetime import timedelta

import polars as pl

from redshank.detect.engine import Engine
from redshank.detect.registry import choose_detectors
from redshank.incidents.casefile import Casefile
from redshank.incidents.relaying import blame_clients
from redshank.schema.addresses import address_number
from redshank.schema.ledger import Ledger
from redshank.schema.settings import Settings
from redshank.schema.tables import DNS
from tests.support.evidence import MIDNIGHT

CLIENT, RESOLVER = "10.0.0.7", "10.0.0.53"
A, CNAME, NULL, PTR, MX, TXT, AAAA = 1, 5, 10, 12, 15, 16, 28
NXDOMAIN = 3
HEX, LETTERS = "0123456789abcdef", "abcdefghijklmnopqrstuvwxyz"
BASE32 = LETTERS + "234567"


def texts(count, alphabet, shortest, longest=None, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(alphabet, k=rng.randint(shortest, longest or shortest))) for _ in range(count)]


def addresses(count, first_bytes=range(11, 100)):
    rng = random.Random(1)
    return [".".join(map(str, [rng.choice(first_bytes), *rng.randbytes(3)])) for _ in range(count)]


def lookups(names, kind=A, rcode=0, answers=(), client=CLIENT, server=RESOLVER, port=53, start=0, gap=1, asked=True):
    """One query for each name, `gap` seconds apart. The `answers` are used in turn."""
    ends = address_number(client), 50000, address_number(server), port, 17
    numbers = [*map(address_number, answers)] or [None]
    rows = [
        (MIDNIGHT + timedelta(seconds=start + at * gap), *ends, name, kind, rcode, numbers[at % len(numbers)], asked)
        for at, name in enumerate(names)
    ]
    return pl.DataFrame(rows, schema=DNS, orient="row")


def evidence_from(*tables, **settings):
    """All the evidence, leads included."""
    engine, casefile = Engine(choose_detectors(()), Settings(**settings), Ledger()), Casefile()
    for each in engine.run([{"dns": pl.concat(tables).sort("time", maintain_order=True)}]):
        casefile.add(each)
    return list(blame_clients(casefile, engine.site.relays))
