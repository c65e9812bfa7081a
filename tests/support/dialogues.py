"""Logins as turns of a conversation: for each service its opening, a refused attempt and an accepted one."""

_NEW_KEYS = b"\0\0\0\x0c\x0a\x15" + bytes(10)
_BASIC = b"GET / HTTP/1.1\r\nHost: a\r\nAuthorization: Basic YTpi\r\n\r\n"


def ssh(*reply_sizes):
    return [turn for size in reply_sizes for turn in (("up", b"\xaa" * 84), ("down", b"\xbb" * size))]


def _turns(*lines):
    """Each line starts with > from the client or < from the server."""
    return [("up" if line[:1] == b">" else "down", line[1:] + b"\r\n") for line in lines]


LOGINS = {
    "ftp": (
        _turns(b"<220 Hello", b">USER a", b"<331 Go on", b">SYST", b"<530 Log in first"),
        _turns(b">USER a", b"<331 Go on", b">PASS b", b"<530 No"),
        _turns(b">USER a", b"<331 Go on", b">pass b", b"<230-Hello\r\n230 Yes"),
    ),
    "smtp": (
        _turns(b"<220 Hello", b">EHLO a", b"<250 AUTH LOGIN"),
        _turns(b">AUTH LOGIN", b"<334 VXNlcg==", b">YQ==", b"<535 No"),
        _turns(b">AUTH PLAIN YQ==", b"<235 Yes"),
    ),
    "pop3": (
        _turns(b"<+OK Hello", b">AUTH", b"<+OK\r\nPLAIN\r\n."),
        _turns(b">USER a", b"<+OK", b">PASS b", b"<-ERR No"),
        _turns(b">USER a", b"<+OK", b">PASS b", b"<+OK"),
    ),
    "imap": (
        _turns(b"<* OK Hello", b">a CAPABILITY", b"<* CAPABILITY\r\na OK Done"),
        _turns(b">b LOGIN a b", b"<* OK Wait", b"<b NO No"),
        _turns(b">c1 AUTHENTICATE PLAIN", b"<+ ", b">YQ==", b"<* CAPABILITY\r\nc1 OK Yes"),
    ),
    "telnet": (
        _turns(b"<\xff\xfd\x18", b"<login: "),
        _turns(b">a", b"<Password: ", b">b", b"<Login incorrect", b"<login: "),
        _turns(b">a", b"<Password: ", b">b", b"<Welcome\r\na@host:~$ "),
    ),
    "http": (
        _turns(b">GET / HTTP/1.1\r\nHost: a\r\n", b"<HTTP/1.1 401 Who?"),
        _turns(b">" + _BASIC, b"<HTTP/1.1 401 No"),
        _turns(b">" + _BASIC, b"<HTTP/1.1 200 OK"),
    ),
    "ssh": (
        [*_turns(b"<SSH-2.0-a", b">SSH-2.0-b"), ("down", _NEW_KEYS), ("up", _NEW_KEYS), *ssh(44, 52)],
        ssh(52),
        ssh(28, 500),
    ),
}
