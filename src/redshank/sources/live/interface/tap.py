"""An AF_PACKET socket. Only making one takes privilege, so it can be bound again once root has been given up."""

import ctypes
import fcntl
import select
import socket
import struct
import sys
from contextlib import suppress

from redshank.packets.links import LINK_ETHERNET
from redshank.schema.errors import FileError, RedshankError
from redshank.sources.live.interface.filters import NOTHING, compile_filter
from redshank.sources.live.interface.ring import LINK_COOKED, LOOPBACK_HARDWARE, SOL_PACKET
from redshank.sources.live.system import call

EVERY_INTERFACE = "any"
_LINKS = {1: LINK_ETHERNET, LOOPBACK_HARDWARE: LINK_ETHERNET, 801: 105, 803: 127}  # by hardware; the last are Wi-Fi
_ADD_MEMBERSHIP, _STATISTICS, _PROMISCUOUS, _ATTACH_FILTER, _EVERY_PROTOCOL = 1, 6, 1, 26, 3
_GET_FLAGS, _GET_HARDWARE, _RUNNING = 0x8913, 0x8927, 0x40


class Tap:
    """It takes no packet until `start`, so none escapes the filter."""

    def __init__(self, name: str, capture_filter: str | None) -> None:
        if sys.platform != "linux":
            raise RedshankError("capturing from an interface needs Linux; use `tcpdump -U -w - | redshank watch -`")
        self._name, self._index = name, _index_of(name)
        self.link = _LINKS.get(_ask(name, _GET_HARDWARE), LINK_COOKED) if self._index else LINK_COOKED
        try:
            self.socket = socket.socket(
                socket.AF_PACKET, socket.SOCK_DGRAM if self.link == LINK_COOKED else socket.SOCK_RAW, 0
            )
        except PermissionError:
            raise FileError(name, "capturing takes root, or the capability CAP_NET_RAW; try sudo") from None
        try:
            if capture_filter:
                self.set_filter(capture_filter)
        except RedshankError:
            self.socket.close()
            raise
        self._poll = select.poll()
        self._poll.register(self.socket, select.POLLIN)

    def start(self) -> None:
        address = struct.pack("HHi12x", socket.AF_PACKET, socket.htons(_EVERY_PROTOCOL), self._index)
        call("bind", self.socket.fileno(), address, len(address))  # Python's own cannot bind to every interface
        if self._index:
            self.socket.setsockopt(SOL_PACKET, _ADD_MEMBERSHIP, struct.pack("iH10x", self._index, _PROMISCUOUS))

    def wait(self, seconds: float) -> None:
        if any(events & select.POLLERR for _, events in self._poll.poll(1000 * seconds)):
            self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)  # the link went down; reading that clears it

    def trouble(self) -> str:
        """The kernel resumes on a link that comes up again. One that was removed and made anew is bound here."""
        if not self._index:
            return ""
        with suppress(OSError):
            if (index := socket.if_nametoindex(self._name)) != self._index:
                self._index = index
                self.start()
            return "" if _ask(self._name, _GET_FLAGS) & _RUNNING else f"the link of {self._name} is down"
        self._index = -1
        return f"the interface {self._name} is gone"

    def new_drops(self) -> int:
        return int(struct.unpack("3I", self.socket.getsockopt(SOL_PACKET, _STATISTICS, 12))[1])

    def set_filter(self, expression: str) -> None:
        """If it raises, the old filter stays."""
        self._attach(compile_filter(expression, self._name, self.link))

    def refuse_more(self) -> None:
        self._attach(NOTHING)

    def _attach(self, program: bytes) -> None:
        buffer = ctypes.create_string_buffer(program)
        described = struct.pack("HP", len(program) // len(NOTHING), ctypes.addressof(buffer))
        try:
            self.socket.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, described)
        except OSError as error:
            raise FileError(self._name, f"the kernel refuses the filter ({error.strerror}); shorten it") from None


def _index_of(name: str) -> int:
    try:
        return 0 if name == EVERY_INTERFACE else socket.if_nametoindex(name)
    except OSError:
        names = ", ".join([*(known for _, known in socket.if_nameindex()), EVERY_INTERFACE])
        raise FileError(name, f"there is no such interface; choose from {names}") from None


def _ask(name: str, request: int) -> int:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as asker:
        reply = fcntl.ioctl(asker, request, name.encode().ljust(40, b"\0"))
    return int(struct.unpack_from("H", reply, 16)[0])
