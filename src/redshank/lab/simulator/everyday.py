"""Ordinary office work: the background against which everything else happens."""

import numpy as np

from . import messages
from .addresses import public_ipv4
from .conversations import ARP, Outcome, conversations
from .office import Office
from .simulation import Scene, harmless
from .sites import Sites, made_up_sites
from .table import unfold

_WEB_OUTCOMES = {Outcome.COMPLETED: 0.85, Outcome.ABORTED: 0.12, Outcome.UNANSWERED: 0.02, Outcome.REFUSED: 0.01}


def browsing(office: Office, pages_per_hour: float = 12) -> Scene:
    """Pages from popular and long-tail sites, each pulling in a few others; 3% of the connections fail."""
    rng = office.rng
    reader, opened = office.habit(pages_per_hour)
    page, part = unfold(rng.geometric(0.25, len(reader)))
    start = opened[page] + (part > 0) * rng.uniform(0.2, 2, len(page))
    site = office.web.by_popularity(rng, len(page))
    tables = []
    for tls in (True, False):
        chosen = np.flatnonzero((site % 16 != 15) == tls)
        count = len(chosen)
        outcome = rng.choice(list(_WEB_OUTCOMES), count, p=list(_WEB_OUTCOMES.values()))
        tables.append(
            office.fetch(
                office.web,
                reader[page[chosen]],
                start[chosen],
                site[chosen],
                tls,
                outcome=outcome,
                tries=np.where(outcome == Outcome.UNANSWERED, 3, 1),
                exchanges=rng.geometric(0.6, count) if tls else 1,
                request_bytes=office.sizes(500, count, spread=0.6) * tls,
                response_bytes=office.sizes(3000, count),
                pause=rng.exponential(4, count),
            )
        )
    return harmless(*tables)


def mistyped_names(office: Office) -> Scene:
    client, start = office.habit(per_hour=1.5)
    names = made_up_sites(office.rng, 300, exist=False)
    return harmless(office.resolve(names, client, start, names.by_popularity(office.rng, len(client))))


def file_sharing(office: Office) -> Scene:
    """People read files from the file server, and now and then save one."""
    client, start = office.habit(per_hour=2)
    size, saving = office.sizes(8000, len(client)), office.rng.random(len(client)) < 0.25
    return harmless(
        conversations(
            office.rng,
            client,
            office.file_server,
            start=start,
            server_port=445,
            request=messages.SMB_NEGOTIATE,
            exchanges=office.rng.integers(1, 6, len(client)),
            request_bytes=np.where(saving, size, 120),
            response_bytes=np.where(saving, 120, size),
            pause=3,
            rate=5e7,
        )
    )


def mail(office: Office) -> Scene:
    """Mail programs poll the office's server, which trades messages with many outside ones."""
    rng = office.rng
    client, polled = office.timer(office.workstations, period=900, jitter=0.05)
    mailbox = Sites(["mail.office.example"], office.mail_server)
    polls = office.fetch(mailbox, client, polled, server_port=993, response_bytes=office.sizes(800, len(client)))
    sent = office.habit(per_hour=2)[1]
    peer = public_ipv4(office.lasting, 200)[office.web.by_popularity(rng, len(sent)) % 200]
    outbound, own = rng.random(len(sent)) < 0.4, mailbox.addresses
    deliveries = conversations(
        rng,
        np.where(outbound, own, peer),
        np.where(outbound, peer, own),
        start=sent,
        server_port=25,
        server_first=True,
        request=b"EHLO mail.example\r\n",
        response=b"220 mail.example ESMTP\r\n",
        exchanges=1,
        request_bytes=office.sizes(6000, len(sent)),
        response_bytes=40,
    )
    return harmless(polls, deliveries)


def arp(office: Office) -> Scene:
    """Workstations keep the addresses of the gateway and the servers fresh."""
    client, start = office.timer(office.workstations, period=300, jitter=0.5)
    neighbour = office.rng.choice(
        [office.gateway, office.resolver, office.file_server, office.mail_server], len(client)
    )
    return harmless(conversations(office.rng, client, neighbour, start=start, proto=ARP))


SCENES = (browsing, mistyped_names, file_sharing, mail, arp)
