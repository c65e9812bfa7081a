"""Counts the logins that a server refuses and accepts. No user name or password is read, let alone kept.

Each reader takes one payload, moves the flow's `login_stage` on, and says what it saw.
"""

from redshank.native.jit import Bytes, Record, helper
from redshank.native.machine import ZERO, be16, be32, u8
from redshank.packets.services import FTP, HTTP, IMAP, POP3, SMTP, SSH, TELNET

NOTHING, PROGRESS, OVER, _REFUSED, _ACCEPTED = range(5)
SERVICES = (HTTP, SSH, FTP, SMTP, POP3, IMAP, TELNET)
_IDLE, _OFFERED, _KEYED, _ASKED, _AUTHENTICATING, _REFUSING = range(6)  # the last four are SSH's
_LOWER = 0x20202020
_NEW_KEYS = 21
_SUCCESS_IS_SHORTER_BY = 16  # than SERVICE_ACCEPT, and so is its packet under any cipher and MAC
_ACCEPT_SIZES = (32, 120)
_LONGEST_METHODS = 64
_MOST_SURPRISES = 3


def _words(text: str) -> tuple[int, ...]:
    return tuple(int.from_bytes(word.encode()) | _LOWER for word in text.split(","))


_PASS, _APOP, _AUTH, _LOGI, _TION, _BASI, _HTTP = _words("pass,apop,auth,logi,tion,basi,http")
_WELCOMES, _REFUSALS = _words("230 ,230-,235 ,235-,+ok ,+ok\r"), _words("530 ,530-,535 ,535-,-err")
_OK, _NO, _WORD, _OGIN, _RECT = _words(" ok , no ,word,ogin,rect")


@helper
def _word(text: Bytes, at: int) -> int:
    """Four bytes in lower case."""
    return be32(text, at) | _LOWER if 0 <= at <= len(text) - 4 else 0


@helper
def _next_line(text: Bytes, at: int) -> int:
    while at < len(text) and u8(text, at) != 0x0A:
        at += 1
    return at + 1


@helper
def _after_tag(line: Bytes, at: int) -> int:
    """The offset of the space after an IMAP tag."""
    while at < len(line) and u8(line, at) > 0x20:
        at += 1
    return at


@helper
def _command(payload: Bytes, flow: Record) -> int:
    """FTP, SMTP, POP3 and IMAP."""
    at = ZERO
    while at < len(payload):
        verb = _word(payload, _after_tag(payload, at) + 1 if flow.service == IMAP else at)
        if verb in (_PASS, _APOP, _LOGI) or (verb == _AUTH and flow.service != FTP):
            # A bare AUTH only asks for the mechanisms, and POP3 answers that with +OK.
            flow.login_stage = _IDLE if verb == _AUTH and len(payload) <= at + 6 else _OFFERED
            return PROGRESS
        at = _next_line(payload, at)
    return NOTHING


@helper
def _reply(payload: Bytes, flow: Record) -> int:
    at = ZERO
    while at < len(payload):
        code = _word(payload, at)
        if flow.service == IMAP:
            is_tagged = u8(payload, at) not in (0x2A, 0x2B)
            code = _word(payload, _after_tag(payload, at)) if is_tagged else 0
        if code in _WELCOMES or code == _OK:
            return _ACCEPTED
        if code in _REFUSALS or code == _NO:
            return _REFUSED
        at = _next_line(payload, at)
    return NOTHING


@helper
def _telnet(output: Bytes, flow: Record) -> int:
    """After a password prompt comes either a shell's prompt, or a complaint or another prompt for a login."""
    end = len(output)
    while end and u8(output, end - 1) <= 0x20:
        end -= 1
    last, word = u8(output, end - 1) if end else 0, _word(output, end - 5)
    if last == 0x3A and word == _WORD:
        flow.login_stage = _OFFERED
        return PROGRESS
    if flow.login_stage != _OFFERED:
        return NOTHING
    if (last == 0x3A and word == _OGIN) or _word(output, end - 4) == _RECT:
        return _REFUSED
    return _ACCEPTED if last in (0x23, 0x24, 0x25, 0x3E) else NOTHING


@helper
def _http_request(request: Bytes, flow: Record) -> int:
    at = ZERO
    while at + 20 < len(request) and u8(request, at) != 0x0D:
        if _word(request, at) == _AUTH and _word(request, at + 9) == _TION and _word(request, at + 15) == _BASI:
            flow.login_stage = _OFFERED
            return PROGRESS
        at = _next_line(request, at)
    return NOTHING


@helper
def _http_response(response: Bytes, flow: Record) -> int:
    if len(response) < 12 or be32(response, 0) | _LOWER != _HTTP or u8(response, 9) == 0x31:
        return NOTHING
    if be32(response, 8) == 0x20343031:  # " 401"
        return _REFUSED if flow.login_stage == _OFFERED else PROGRESS
    return _ACCEPTED if flow.login_stage == _OFFERED and u8(response, 9) in (0x32, 0x33) else OVER


@helper
def _after_new_keys(payload: Bytes) -> int:
    """The offset after a NEWKEYS among packets in the clear, or 0."""
    at = 0
    while at + 6 <= len(payload) and be16(payload, at) == 0 and be16(payload, at + 2) >= 12:
        is_new_keys = u8(payload, at + 5) == _NEW_KEYS and be16(payload, at + 2) == 2 + u8(payload, at + 4)
        at += 4 + be16(payload, at + 2)
        if is_new_keys:
            return at
    return 0


@helper
def _ssh_client(payload: Bytes, size: int, flow: Record) -> int:
    if flow.login_stage == _KEYED:
        flow.login_stage = _ASKED
    elif flow.login_stage == _IDLE:
        end = _after_new_keys(payload)
        if end:
            flow.login_stage = _KEYED if end >= size else _ASKED
            return PROGRESS
    return NOTHING


@helper
def _ssh_server(payload: Bytes, size: int, flow: Record) -> int:
    """The first answer accepts the service. A success is shorter than that, and all refusals are of one size.

    The first refusal is not counted, as most clients begin by asking which methods there are.
    """
    if flow.login_stage < _ASKED:
        return NOTHING
    if flow.login_stage == _ASKED:
        if _ACCEPT_SIZES[0] <= size <= _ACCEPT_SIZES[1] and not _after_new_keys(payload):
            flow.login_stage, flow.accept_size = _AUTHENTICATING, size
        return NOTHING
    if size == flow.accept_size - _SUCCESS_IS_SHORTER_BY:
        return _ACCEPTED
    if flow.login_stage == _AUTHENTICATING:
        if 0 <= size - flow.accept_size <= _LONGEST_METHODS:
            flow.login_stage, flow.refusal_size = _REFUSING, size
        return NOTHING
    if size == flow.refusal_size:
        return _REFUSED
    flow.login_stage += 1
    if flow.login_stage < _REFUSING + _MOST_SURPRISES:
        return NOTHING
    flow.login_failures = 0  # a session is under way, so a success may have gone unseen
    return OVER


@helper
def _read(payload: Bytes, size: int, flow: Record, from_client: bool) -> int:
    if flow.service == HTTP:
        return _http_request(payload, flow) if from_client else _http_response(payload, flow)
    if flow.service == SSH:
        return _ssh_client(payload, size, flow) if from_client else _ssh_server(payload, size, flow)
    if flow.service == TELNET:
        return NOTHING if from_client else _telnet(payload, flow)
    if from_client:
        return _command(payload, flow)
    return _reply(payload, flow) if flow.login_stage == _OFFERED else NOTHING


@helper
def follow_login(payload: Bytes, packet: Record, flow: Record, from_client: bool) -> int:
    """Returns NOTHING, PROGRESS or OVER."""
    if not from_client:
        if flow.login_sequence and flow.login_sequence - packet.sequence & 0xFFFFFFFF < 1 << 16:
            return NOTHING  # sent again
        flow.login_sequence = packet.sequence
    seen = _read(payload, packet.payload, flow, from_client)
    if seen == _ACCEPTED:
        flow.login_successes = 1
        return OVER
    if seen == _REFUSED:
        flow.login_failures = min(flow.login_failures + 1, 0xFFFF)
        flow.login_stage = _REFUSING if flow.service == SSH else _IDLE
        return PROGRESS
    return seen
