"""Connects to the broker, and sets up the stream."""

import logging
import ssl
from contextlib import suppress

from redshank.pipeline.cluster.broker.access import Access
from redshank.pipeline.cluster.broker.subjects import STREAM, data_subject
from redshank.schema.errors import RedshankError

try:
    import nats.errors
    from nats.aio.client import Client
    from nats.js import JetStreamContext, api
    from nats.js.errors import NotFoundError
except ImportError:
    raise RedshankError("the broker needs nats-py; in Redshank's folder, run: pip install '.[cluster]'") from None

BROKER_ERRORS = (nats.errors.Error, OSError)  # time-outs and TLS failures among them
_log = logging.getLogger(__name__)
logging.getLogger("asyncio").addFilter(lambda record: "eof_received" not in str(record.msg))  # harmless, at each close
_KEPT_SECONDS, _DUPLICATE_SECONDS = 7 * 86400, 120
_SHARE_OF_DISK, _KEPT_BYTES = 0.8, 1 << 30


class BrokerAwayError(RedshankError):
    """The broker cannot be reached, for now."""


class RefusedError(RedshankError):
    """The broker and we do not trust each other, which waiting will not mend."""


async def connect(access: Access, reconnect: bool = False) -> Client:
    """One try. With `reconnect`, a connection that was once made is made again whenever it breaks."""
    client = Client()
    try:
        await client.connect(
            access.url,
            tls=access.tls,
            error_cb=_note,
            allow_reconnect=False,
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            connect_timeout=5,
            ping_interval=5,
        )
    except BROKER_ERRORS as error:
        with suppress(*BROKER_ERRORS):
            await client.close()
        raise _failure(access, error) from None
    client.options["allow_reconnect"] = reconnect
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
    return BrokerAwayError(f"{broker} cannot be reached ({getattr(error, 'strerror', None) or 'no answer'})")


async def _note(error: Exception) -> None:
    _log.debug("broker: %r", error)
