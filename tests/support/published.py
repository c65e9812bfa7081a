"""Made-up rows in the forms of the published data sets."""

import random

ZEEK_FIELDS = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto conn_state orig_pkts orig_ip_bytes tunnel_parents"


def kdd_lines(count=60, ending=".", seed=0):
    """Every third row is a neptune, with nothing sent. NSL-KDD's ending is a difficulty, such as `,21`."""
    chance = random.Random(seed)
    rates = [",".join(f"{chance.random():.2f}" for _ in range(36)) for _ in range(count)]
    return [
        f"0,tcp,http,SF,{chance.randint(200, 9000)},{rest},normal{ending}"
        if row % 3
        else f"0,tcp,private,S0,0,{rest},neptune{ending}"
        for row, rest in enumerate(rates)
    ]


def zeek_lines(labels, separator="\t"):
    """A conn log with a row for each (label, detail). Attacks are lone packets, and the rows go back in time."""
    header = "#fields\t" + "\t".join(ZEEK_FIELDS.split()) + separator.join(["", "label", "detailed-label"])
    rows = (
        f"{1_700_000_000 - row}.0\tC{row}\t10.0.0.1\t{40_000 + row}\t10.0.0.2\t80\ttcp\t"
        + ("S0\t1\t40" if label == "Malicious" else f"SF\t9\t{900 + row}")
        + separator.join(["\t-", label, detail])
        for row, (label, detail) in enumerate(labels)
    )
    return ["#separator \\x09", "#path\tconn", header, *rows]


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path
