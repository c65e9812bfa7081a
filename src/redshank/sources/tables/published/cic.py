"""CICFlowMeter's tables: CIC-IDS2017, CSE-CIC-IDS2018 and DAPT 2020. Each version spells the headings its own way."""

from redshank.sources.tables.published.description import Published

_STATISTICS = ("max", "min", "mean", "std")
_FLAGS = ("fin", "syn", "rst", "psh", "ack", "urg", "ece")


def _one_way(way: str, word: str) -> dict[str, tuple[str, ...]]:
    return {
        f"{way}_packets": (f"total {way} packets", f"total {word} packets", f"total {way} packet", f"tot {way} pkts"),
        f"{way}_bytes": (f"total length of {way} packets", f"total length of {way} packet", f"totlen {way} pkts",
                         f"{way} packets length total"),
        **{f"{way}_packet_length_{each}": (f"{way} pkt len {each}",) for each in _STATISTICS},
        f"{way}_iat_total": (f"{way} iat tot",),
        **{f"{way}_{name}": () for name in (*(f"iat_{each}" for each in _STATISTICS), "psh_flags", "urg_flags")},
        f"{way}_header_length": (f"{way} header len",),
        f"{way}_packets_per_second": (f"{way} packets/s", f"{way} pkts/s"),
        f"{way}_segment_size_mean": (f"avg {way} segment size", f"{way} seg size avg", f"{way} segment size avg"),
        f"{way}_bulk_bytes": (f"{way} avg bytes/bulk", f"{way} byts/b avg", f"{way} bytes/bulk avg"),
        f"{way}_bulk_packets": (f"{way} avg packets/bulk", f"{way} pkts/b avg", f"{way} packet/bulk avg"),
        f"{way}_bulk_rate": (f"{way} avg bulk rate", f"{way} blk rate avg", f"{way} bulk rate avg"),
        f"subflow_{way}_packets": (f"subflow {way} pkts",),
        f"subflow_{way}_bytes": (f"subflow {way} byts",),
        f"{way}_initial_window": (f"init win bytes {word}", f"init {way} win byts", f"{way} init win bytes",
                                  f"init {way} win bytes"),
    }  # fmt: skip


CIC_FLOW_METER = Published(
    "CICFlowMeter",
    lambda keys: {"flowduration", "flowiatmean", "fwdiatmean"} <= keys,
    {
        "dst_port": ("destination port",),
        **_one_way("fwd", "forward"),
        **_one_way("bwd", "backward"),
        **{f"{name}_{each}": () for name in ("flow_iat", "active", "idle") for each in _STATISTICS},
        **{f"packet_length_{each}": (f"pkt len {each}", f"{each} packet length") for each in _STATISTICS},
        **{f"{flag}_flag_count": (f"{flag} flag cnt",) for flag in _FLAGS},
        "cwr_flag_count": ("cwe flag count",),
        "flow_bytes_per_second": ("flow bytes/s", "flow byts/s"),
        "flow_packets_per_second": ("flow packets/s", "flow pkts/s"),
        "packet_length_variance": ("pkt len var",),
        "packet_size_mean": ("average packet size", "pkt size avg", "avg packet size"),
        "fwd_data_packets": ("act data pkt fwd", "fwd act data pkts", "fwd act data packets"),
        "fwd_segment_size_min": ("min seg size forward", "fwd seg size min"),
        "fwd_header_length_2": ("fwd header length.1", "fwd header length duplicated 0"),
        **dict.fromkeys(("flow_duration", "down_up_ratio", "protocol", "timestamp", "label", "activity", "stage"), ()),
    },
    labels=("label", "activity", "stage"),
    benign="BENIGN",
    left_out={"fwd_header_length_2": "a repeated column", "protocol": "not in every release of these tables"},
)
