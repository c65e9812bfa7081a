"""Has libpcap compile a capture filter to the program that the kernel runs."""

import ctypes
import ctypes.util
import re
import struct

from redshank.packets.links import LINK_ETHERNET
from redshank.schema.errors import FileError, RedshankError, UsageError
from redshank.sources.live.interface.ring import LINK_COOKED

NOTHING = struct.pack("HBBI", 6, 0, 0, 0)  # one instruction: return 0
_SNAP_LENGTH, _LINK_RAW, _NO_NETMASK = 1 << 18, 12, -1
_ASKS_THE_KERNEL = re.compile(r"\b(vlan|inbound|outbound)\b")  # it keeps tags and directions apart from the frame


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_uint), ("instructions", ctypes.c_void_p))


def compile_filter(expression: str, interface: str, link: int) -> bytes:
    pcap, program = _library(), _Program()
    if link == LINK_ETHERNET and _ASKS_THE_KERNEL.search(expression):
        cause = ctypes.create_string_buffer(256)
        if not (handle := ctypes.c_void_p(pcap.pcap_open_live(interface.encode(), _SNAP_LENGTH, 0, 0, cause))):
            raise FileError(interface, cause.value.decode(errors="replace"))
    else:  # without its link header, a packet starts at IP
        handle = ctypes.c_void_p(pcap.pcap_open_dead(_LINK_RAW if link == LINK_COOKED else link, _SNAP_LENGTH))
    try:
        if pcap.pcap_compile(handle, ctypes.byref(program), expression.encode(errors="replace"), 1, _NO_NETMASK):
            said = pcap.pcap_geterr(handle).decode(errors="replace")
            raise UsageError(f"the capture filter {expression!r} cannot be used: {said}")
        return ctypes.string_at(program.instructions, program.length * len(NOTHING))
    finally:
        pcap.pcap_freecode(ctypes.byref(program))
        pcap.pcap_close(handle)


def _library() -> ctypes.CDLL:
    if not (name := ctypes.util.find_library("pcap")):
        raise RedshankError("a capture filter needs libpcap; install it, or tcpdump, which brings it")
    pcap = ctypes.CDLL(name)
    pcap.pcap_open_live.restype = pcap.pcap_open_dead.restype = ctypes.c_void_p
    pcap.pcap_geterr.restype = ctypes.c_char_p
    return pcap
