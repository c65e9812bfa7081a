"""Like exfiltration: much data that leaves the office."""

import numpy as np

from ..office import HOUR, Office
from ..simulation import Scene, harmless
from ..sites import outside_site


def speed_test(office: Office, megabytes: float = 24) -> Scene:
    """Four connections fill the line with a download, then four with an upload of half the size."""
    site, uploading = outside_site(office.rng, "probe.speedcheck.example"), np.arange(8) >= 4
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
    store = outside_site(office.rng, "vault.offsite.example")
    return harmless(
        office.ssh(source, office.backup_server, start=start, exchanges=1, request_bytes=size, response_bytes=900),
        office.fetch(store, office.backup_server, start + 60, request_bytes=size, response_bytes=900, rate=1e6),
    )
