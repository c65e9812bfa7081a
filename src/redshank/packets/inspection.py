"""Looks into the first payloads of a flow, and into every DNS message."""

from redshank.native.jit import Bytes, Record, inlined
from redshank.packets import dns, services
from redshank.packets.counting import FORWARD, REVERSED, UNDECIDED
from redshank.packets.flow_table import FlowTable, take_name
from redshank.packets.names import store_name
from redshank.schema.protocols import TCP, UDP

_FIRST_PAYLOADS = 6
_NETBIOS_PORT = 137


@inlined
def is_of_interest(flow: Record, packet: Record) -> bool:
    wanted = flow.inspected < _FIRST_PAYLOADS or flow.service == services.DNS
    return bool(wanted and packet.payload_captured and packet.proto in (TCP, UDP))


@inlined
def _keep_name(table: FlowTable, flow: Record, text: Bytes) -> None:
    flow.name = take_name(table.counts[0], table.free_names)
    store_name(text, table.names[flow.name])


@inlined
def _inspect_dns(table: FlowTable, queries: dns.Queries, message: Bytes, packet: Record, flow: Record) -> None:
    place = dns.note_message(queries, message, packet, flow)
    if place < 0:
        return
    query, name = queries.rows[place], queries.names[place]
    if not flow.name:
        _keep_name(table, flow, name[1 : 1 + int(name[0])])
        flow.dns_type = query.type
    if query.previous == 0:
        flow.dns_rcode = query.rcode


@inlined
def inspect(table: FlowTable, queries: dns.Queries, payload: Bytes, packet: Record, flow: Record, back: int) -> None:
    """`back` is 1 for a packet that goes to the flow's first sender."""
    message = payload[dns.message_start(payload, packet) :]
    if flow.service == services.UNKNOWN:
        flow.service = services.identify(payload, packet)
    scratch = queries.names[queries.queue[0].tail % dns.PENDING_QUERIES]
    if flow.service == services.UNKNOWN and dns.is_dns(message, packet, scratch):
        flow.service = services.NETBIOS if _NETBIOS_PORT in (packet.src_port, packet.dst_port) else services.DNS
        if flow.reversed == UNDECIDED and packet.src_port != packet.dst_port:
            flow.reversed = REVERSED if dns.is_reply(message) != back else FORWARD
    if flow.service == services.DNS:
        for _ in range(dns.MOST_PER_SEGMENT):
            end = dns.message_end(payload, packet)
            _inspect_dns(table, queries, payload[dns.message_start(payload, packet) : end], packet, flow)
            if end >= len(payload):
                break
            payload = payload[end:]
        return
    flow.inspected += 1
    if flow.service in (services.TLS, services.HTTP):
        is_tls = flow.service == services.TLS
        start, end = services.tls_server_name(payload, packet, flow) if is_tls else services.http_host(payload)
        if end > start:
            _keep_name(table, flow, payload[start:end])
            flow.inspected = _FIRST_PAYLOADS
    elif flow.service != services.UNKNOWN:
        flow.inspected = _FIRST_PAYLOADS
