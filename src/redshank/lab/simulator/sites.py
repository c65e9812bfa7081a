"""Named hosts, and the conversations that ask for them by name. Names lie under reserved top-level domains."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from . import messages
from .addresses import as_numbers, as_texts, public_ipv4
from .conversations import UDP, conversations
from .table import Array, Table

WORDS = """
    amber anchor atlas autumn basket beacon birch bridge bright canvas castle cedar circle city cloud coast copper
    corner craft daily delta eagle early field forest forge garden globe golden green harbour hill honey island
    journal kettle lake lantern ledger light maple market meadow metro mill motor north ocean office orchard paper
    pixel planet press quarry rapid river rocket shop signal silver sport spring stone studio summit table timber
    tower trade travel urban valley village water weather willow world
""".split()  # noqa: SIM905
_HOST_LABELS = ["www", "www", "www", "api", "static", "img", "news", "shop", "login", "media"]


class Sites:
    """Names with their addresses, the most popular first. A name that does not exist has the address 0."""

    def __init__(self, names: Sequence[str], addresses: ArrayLike) -> None:
        self.names = list(names)
        self.addresses = np.broadcast_to(as_numbers(addresses), len(names))

    @property
    def is_bare(self) -> bool:
        return len(self.names) == 1 and len(self.address_and_name()) == 1

    def address_and_name(self) -> tuple[str, ...]:
        """Of the first site, as a detector should name it."""
        return tuple(dict.fromkeys((*as_texts(self.addresses[0]), self.names[0])))

    def by_popularity(self, rng: np.random.Generator, count: int) -> Array:
        return zipf_ranks(rng, len(self.names), count)

    def lookups(
        self, rng: np.random.Generator, client: ArrayLike, resolver: ArrayLike, start: ArrayLike, site: ArrayLike = 0
    ) -> Table:
        query, answer = self._each(site, self._query), self._each(site, self._answer)
        table = conversations(
            rng, client, resolver, start=start, proto=UDP, server_port=53, request=query, response=answer
        )
        ids = table["nonce"].astype(np.uint16).view("V2").astype(object)
        return table | {"request": ids + table["request"], "response": ids + table["response"]}

    def visits(
        self, rng: np.random.Generator, client: ArrayLike, site: ArrayLike = 0, tls: bool = True, **columns: ArrayLike
    ) -> Table:
        """HTTPS or HTTP connections, of one exchange unless `columns` says otherwise."""
        greet = messages.tls_client_hello if tls else messages.http_request
        web: dict[str, ArrayLike] = {
            "server_port": 443 if tls else 80,
            "request": self._each(site, lambda index: greet(self.names[index])),
            "response": messages.TLS_SERVER_HELLO if tls else messages.HTTP_RESPONSE,
            "exchanges": 1,
            "request_bytes": 400 if tls else 0,
        }
        return conversations(rng, client, self.addresses[np.asarray(site)], **web | columns)

    def _query(self, index: int) -> bytes:
        return messages.dns_query(self.names[index])

    def _answer(self, index: int) -> bytes:
        return messages.dns_response(self.names[index], int(self.addresses[index]))

    @staticmethod
    def _each(site: ArrayLike, message: Callable[[int], bytes]) -> Array:
        """Build a message once for each site, however often it is sent."""
        distinct, index = np.unique(site, return_inverse=True)
        return np.asarray(np.array([message(each) for each in distinct.tolist()], object)[index], object)


class Records(Sites):
    """Names that are looked up for the text in their records, and never visited."""

    def __init__(self, names: Sequence[str], record_type: int, texts: Sequence[str]) -> None:
        super().__init__(names, 0)
        self.record_type, self.texts = record_type, texts

    def _query(self, index: int) -> bytes:
        return messages.dns_query(self.names[index], self.record_type)

    def _answer(self, index: int) -> bytes:
        return messages.dns_text_response(self.names[index], self.record_type, self.texts[index])


def made_up_sites(rng: np.random.Generator, count: int, exist: bool = True) -> Sites:
    labels, words = rng.choice(_HOST_LABELS, count).tolist(), rng.choice(WORDS, (count, 2)).tolist()
    suffixes = rng.choice(["example", "test"] if exist else ["invalid"], count).tolist()
    names = [f"{label}.{a}{b}.{suffix}" for label, (a, b), suffix in zip(labels, words, suffixes, strict=True)]
    addresses = dict(zip(names, (public_ipv4(rng, count) * exist).tolist(), strict=True))
    return Sites(names, [addresses[name] for name in names])


def outside_site(rng: np.random.Generator, name: str) -> Sites:
    return Sites([name], public_ipv4(rng, 1))


def bare_site(address: str) -> Sites:
    """A host that is known only by its address."""
    return Sites([address], address)


def zipf_ranks(rng: np.random.Generator, ranks: int, count: int) -> Array:
    """Draw from `range(ranks)`, each with a chance of about 1 / (rank + 1)."""
    return ((ranks + 1.0) ** rng.random(count)).astype(np.int64) - 1
