"""The four families that the KDD attack names fall into."""

import polars as pl

# Papers differ over a few names that only the test files have. These follow the scoring of the 1999 contest.
_FAMILIES = {
    "dos": "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm",
    "probe": "ipsweep mscan nmap portsweep saint satan",
    "r2l": "ftp_write guess_passwd imap multihop named phf sendmail snmpgetattack snmpguess spy warezclient "
    "warezmaster worm xlock xsnoop",
    "u2r": "buffer_overflow httptunnel loadmodule perl ps rootkit sqlattack xterm",
}
_FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names.split()}


def attack_family(labels: pl.Series) -> pl.Series:
    """`probe`, `dos`, `u2r` or `r2l` for a KDD attack. Any other name, such as `normal`, stays as it is."""
    return labels.replace(_FAMILY_OF)
