"""Model files in JetStream's object store, and their catalogue under one key, which changes by compare-and-swap."""

import asyncio
import io
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from hashlib import sha256
from typing import TypeVar

from pydantic import ValidationError

from redshank.pipeline.cluster.broker.access import Access
from redshank.pipeline.cluster.broker.connection import BROKER_ERRORS, BrokerAwayError, connect
from redshank.pipeline.cluster.models.catalogue import MOST_BYTES, Catalogue, Version
from redshank.schema.errors import FileError, RedshankError

# isort: split
# `connection` has by now said what to install.
from nats.aio.client import Client
from nats.js import JetStreamContext
from nats.js.errors import DigestMismatchError, KeyWrongLastSequenceError, NotFoundError, ServiceUnavailableError

BUCKET, KEY = "redshank-models", "catalogue"
_Result = TypeVar("_Result")
_MOST_SECONDS = 120


class Shelf:
    """For one thread at a time. It connects when it is first used, and again after a failure."""

    def __init__(self, access: Access) -> None:
        self._access, self._loop = access, asyncio.new_event_loop()
        self._client: Client | None = None

    def __enter__(self) -> "Shelf":
        return self

    def __exit__(self, *_: object) -> None:
        self._disconnect()
        self._loop.run_until_complete(self._loop.shutdown_default_executor())
        self._loop.close()

    def catalogue(self) -> Catalogue:
        return self._run(_read)[0]

    def fetch(self, version: Version) -> bytes:
        content = self._run(lambda jetstream: _download(jetstream, version.file))
        if sha256(content).hexdigest() != version.sha256:
            raise FileError(f"version {version.number}", "its file on the broker is missing or damaged")
        return content

    def change(self, alter: Callable[[Catalogue], Catalogue]) -> Catalogue:
        """`alter` is asked again if someone else came between, and may refuse by raising."""
        return self._run(lambda jetstream: _change(jetstream, alter))

    def publish(
        self, content: bytes, version: Version, prepare: Callable[[Catalogue], Catalogue] = lambda same: same
    ) -> Catalogue:
        """The file is whole on the broker before the catalogue names it."""
        version = version.model_copy(update={"file": secrets.token_hex(8)})

        async def put(jetstream: JetStreamContext) -> Catalogue:
            files = await jetstream.create_object_store(BUCKET)
            await files.put(version.file, content)
            try:
                return await _change(jetstream, lambda catalogue: prepare(catalogue).with_version(version))
            except RedshankError:
                await files.delete(version.file)
                raise

        return self._run(put)

    def _run(self, work: Callable[[JetStreamContext], Awaitable[_Result]]) -> _Result:
        self._loop.run_until_complete(asyncio.sleep(0.01))  # so that the client hears if the broker has hung up
        if self._client and not self._client.is_connected:
            self._disconnect()
        self._client = self._client or self._loop.run_until_complete(connect(self._access))
        try:
            return self._loop.run_until_complete(asyncio.wait_for(work(self._client.jetstream()), _MOST_SECONDS))
        except BROKER_ERRORS as error:
            self._disconnect()
            is_silent = isinstance(error, TimeoutError | ServiceUnavailableError)
            cause = "no answer; they take the engines' credential, and not a sensor's" if is_silent else str(error)
            raise BrokerAwayError(f"the models on the broker at {self._access.url}: {cause}") from None

    def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            with suppress(*BROKER_ERRORS):
                self._loop.run_until_complete(client.close())


async def _read(jetstream: JetStreamContext) -> tuple[Catalogue, int]:
    try:
        entry = await (await jetstream.key_value(BUCKET)).get(KEY)
        return Catalogue.model_validate_json(entry.value or b""), entry.revision or 0
    except NotFoundError:
        return Catalogue(), 0
    except ValidationError:
        raise RedshankError("the broker's catalogue of models is damaged, or is of a later release") from None


async def _change(jetstream: JetStreamContext, alter: Callable[[Catalogue], Catalogue]) -> Catalogue:
    while True:
        old, revision = await _read(jetstream)
        new = alter(old)
        bucket = await (jetstream.key_value(BUCKET) if revision else jetstream.create_key_value(bucket=BUCKET))
        with suppress(KeyWrongLastSequenceError):
            await bucket.update(KEY, new.model_dump_json().encode(), last=revision)
            break
    for name in {each.file for each in old.versions} - {each.file for each in new.versions}:
        with suppress(NotFoundError):
            await (await jetstream.object_store(BUCKET)).delete(name)
    return new


async def _download(jetstream: JetStreamContext, name: str) -> bytes:
    """Nothing, if it is missing, too large or damaged."""
    with suppress(NotFoundError, DigestMismatchError):
        files = await jetstream.object_store(BUCKET)
        if ((await files.get_info(name)).size or 0) <= MOST_BYTES:
            await files.get(name, content := io.BytesIO())
            return content.getvalue()
    return b""
