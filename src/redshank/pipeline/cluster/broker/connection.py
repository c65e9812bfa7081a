"""Connects to the broker, and sets up the stream."""

import logging
import os
import ssl
from collections import deque
from contextlib import suppress

from redshank.pipeline.cluster.broker.access import Access
from redshank.pipeline.cluster.broker.subjects import STREAM, data_subject
from redshank.schema.errors import MissingExtraError, RedshankError

try:
    import nats.errors
    from nats.aio.client import Client
    from nats.js import JetStreamContext, api
    from nats.js.errors import NotFoundError
except ImportError:
    raise MissingExtraError("the broker needs nats-py", "cluster") from None

BROKER_ERRORS = (nats.errors.Error, OSError)  # time-outs and TLS failures among them
logging.getLogger("asyncio").addFilter(lambda record: "eof_received" not in str(record.msg))  # harmless, at each close
_KEPT_SECONDS, _DUPLICATE_SECONDS = 7 * 86400, 120
_SHARE_OF_DISK, _KEPT_BYTES = 0.8, 1 << 30


class BrokerAwayError(RedshankError):
    """The broker cannot be reached, for now."""


class RefusedError(RedshankError):
    """The broker and we do not trust each other, which waiting will not mend."""


async def connect(access: Access) -> Client:
    """Gives up within seconds. A connection that breaks stays broken: the caller makes another."""
    client, causes = Client(), deque[Exception](maxlen=1)

    async def note(error: Exception) -> None:
        causes.append(error)

    try:
        await client.connect(
            access.url,
            tls=access.tls,
            error_cb=note,
            allow_reconnect=False,
            max_reconnect_attempts=1,  # the least: it also governs the first connection, and 0 means for ever
            reconnect_time_wait=0,
            connect_timeout=3,
            ping_interval=5,
            max_outstanding_pings=12,  # on a slow link, pings wait behind a large message
        )
    except BROKER_ERRORS as error:
        failure = _failure(access, causes[0] if causes else error)
        with suppress(*BROKER_ERRORS):
            await client.close()
        raise failure from None
    return client


async def ensure_stream(client: Client) -> JetStreamContext:
    """For engines: a sensor may not. A stream that is there is left as it is. When it is full, the oldest go."""
    jetstream = client.jetstream()
    try:
        await jetstream.stream_info(STREAM)
    except NotFoundError:
        allowed = (await jetstream.account_info()).limits.max_storage
        await jetstream.add_stream(
            name=STREAM,
            subjects=[data_subject("*")],
            storage=api.StorageType.FILE,
            max_age=_KEPT_SECONDS,
            max_bytes=int(allowed * _SHARE_OF_DISK) if allowed > 0 else _KEPT_BYTES,
            duplicate_window=_DUPLICATE_SECONDS,
            deny_delete=True,
            deny_purge=True,
        )
    return jetstream


def _failure(access: Access, error: Exception) -> RedshankError:
    broker = f"the broker at {access.url}"
    if isinstance(error, ssl.SSLCertVerificationError):
        why = error.verify_message if access.tls else "it wants TLS: add --credential FILE"
        return RefusedError(f"{broker} cannot be trusted ({why})")
    if isinstance(error, nats.errors.SecureConnWantedError):
        return RefusedError(f"{broker} offers no TLS")
    if "authorization" in str(error).lower() or "CERTIFICATE" in str(error):
        return RefusedError(f"{broker} refuses this credential; it may have been revoked, or the broker not reloaded")
    if isinstance(error, ConnectionResetError) and access.tls:  # its alert is often lost as it hangs up
        return BrokerAwayError(f"{broker} hung up: it is stopping, or refuses this certificate")
    cause = os.strerror(error.errno) if isinstance(error, ConnectionError) and error.errno else None
    return BrokerAwayError(f"{broker} cannot be reached ({cause or getattr(error, 'strerror', None) or 'no answer'})")
