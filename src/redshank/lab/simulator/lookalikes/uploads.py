"""Like exfiltration: much data that leaves the office."""

import numpy as np

from ..conversations import UDP, conversations
from ..office import HOUR, Office
from ..simulation import EPOCH, Scene, harmless
from ..sites import outside_site


def speed_test(office: Office, megabytes: float = 24) -> Scene:
    """Four connections fill the line with a download, then four with an upload of half the size."""
    site, uploading = outside_site(office.lasting, "probe.speedcheck.example"), np.arange(8) >= 4
    share = int(megabytes * 1e6 / 4)
    return harmless(
        office.fetch(
            site,
            office.someone(),
            office.moment() + 6 * uploading + 0.01 * np.arange(8),
            request_bytes=np.where(uploading, share // 2, 400),
            response_bytes=np.where(uploading, 400, share),
            rate=share / 4,
        )
    )


def backup(office: Office, megabytes: float = 10) -> Scene:
    """Every three hours the file server copies to the backup server, which passes it on to the usual outside store."""
    source, start = office.timer(office.file_server, period=3 * HOUR)
    size = office.sizes(megabytes * 1e6, len(start), spread=0.2)
    store = outside_site(office.lasting, "vault.offsite.example")
    return harmless(
        office.ssh(source, office.backup_server, start=start, exchanges=1, request_bytes=size, response_bytes=900),
        office.fetch(store, office.backup_server, start + 60, request_bytes=size, response_bytes=900, rate=1e6),
    )


def nightly_backup(office: Office, megabytes: float = 200) -> Scene:
    """At one each night, the backup server sends the day's changes to a store that no other host uses."""
    start = np.arange((25 - EPOCH.hour) * HOUR, office.seconds, 24 * HOUR)
    store, size = (
        outside_site(office.lasting, "eu1.coldstore.example"),
        office.sizes(megabytes * 1e6, len(start), spread=0.3),
    )
    return harmless(office.fetch(store, office.backup_server, start, request_bytes=size, response_bytes=900, rate=1e6))


def cloud_drive(office: Office, megabytes: float = 15) -> Scene:
    """Everyone saves documents to the same drive, and once someone saves a film of `megabytes`."""
    drive, (client, start) = outside_site(office.lasting, "files.clouddrive.example"), office.habit(per_hour=1)
    return harmless(
        office.fetch(drive, client, start, request_bytes=office.sizes(30_000, len(client)), response_bytes=600),
        office.fetch(drive, office.someone(), office.moment(), request_bytes=int(megabytes * 1e6), response_bytes=600),
    )


def video_call(office: Office, minutes: float = 5, sent: int = 60_000, received: int = 60_000) -> Scene:
    """One person's call, in bytes a second each way over UDP. Whoever presents sends far more than they receive."""
    relay, caller, start = outside_site(office.lasting, "media.meetings.example"), office.someone(), office.moment()
    media = conversations(
        office.rng,
        caller,
        relay.addresses,
        start=start + 2,
        proto=UDP,
        server_port=3478,
        padded_to=100,
        exchanges=int(minutes * 60),
        request_bytes=sent,
        response_bytes=received,
        rate=sent + received,
    )
    return harmless(office.fetch(relay, caller, start, response_bytes=5000), media)
