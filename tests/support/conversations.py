"""Timed Ethernet frames between two endpoints, ready for `captures.pcap`."""

from dataclasses import dataclass

from tests.support.headers import TCP, UDP, ethernet, ip, tcp, udp


@dataclass
class Conversation:
    """`up` is a packet from the client and `down` one from the server. Each has an IP ID of its own."""

    client: str = "10.0.0.1"
    server: str = "10.0.0.2"
    client_port: int = 50000
    server_port: int = 80
    proto: int = TCP
    sent: int = 0

    def up(self, time, flags="", payload=b"", sequence=0, vlans=()):
        segment = self._segment(self.client_port, self.server_port, flags, payload, sequence)
        return time, ethernet(ip(self.client, self.server, self.proto, segment, self.sent), vlans=vlans)

    def down(self, time, flags="", payload=b"", sequence=0, vlans=()):
        segment = self._segment(self.server_port, self.client_port, flags, payload, sequence)
        return time, ethernet(ip(self.server, self.client, self.proto, segment, self.sent), vlans=vlans)

    def handshake(self, time=0, sequence=0):
        return [
            self.up(time, "S", sequence=sequence),
            self.down(time + 0.01, "SA"),
            self.up(time + 0.02, "A", sequence=sequence + 1),
        ]

    def goodbye(self, time):
        return [
            self.up(time, "FA"),
            self.down(time + 0.01, "A"),
            self.down(time + 0.02, "FA"),
            self.up(time + 0.03, "A"),
        ]

    def exchange(self, time=0, request=b"question", reply=b"answer"):
        """A request and its reply; over TCP, a whole connection."""
        talk = [self.up(time + 0.03, "PA", request, 1), self.down(time + 0.04, "PA", reply, 1)]
        return talk if self.proto == UDP else [*self.handshake(time), *talk, *self.goodbye(time + 0.05)]

    def _segment(self, src_port, dst_port, flags, payload, sequence):
        self.sent = (self.sent + 1) % 65536
        if self.proto == UDP:
            return udp(src_port, dst_port, payload)
        return tcp(src_port, dst_port, flags, payload, sequence)

    def dialogue(self, turns, time=0):
        """A connection with true sequence numbers. Each turn is "up" or "down", and a payload."""
        packets, sent = self.handshake(time), {"up": 1, "down": 1}
        for number, (way, payload) in enumerate(turns):
            packets.append(getattr(self, way)(time + 0.1 + number / 100, "PA", payload, sent[way]))
            sent[way] += len(payload)
        return packets
