"""The University of Queensland's NF-* sets, which nProbe made from the captures of other data sets."""

from redshank.sources.tables.published.description import Published

NF_SETS = Published(
    "NF-* NetFlow",
    lambda keys: {"l7proto", "inbytes", "outpkts"} <= keys,
    dict.fromkeys(("attack", "label", "dataset"), ()),
    labels=("attack", "label"),
    benign="Benign",
    left_out={"dataset": "an identifier"},
)
