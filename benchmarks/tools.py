"""How each tool is called."""

import sys
from pathlib import Path

from .measure import STDOUT, Command

NAMES = ("redshank", "nfpcapd", "suricata", "nfstream", "polars", "scikit-learn", "pytorch", "scipy")

PROGRAM = Path(sys.executable).with_name("redshank")
_PEERS = Path(__file__).parent / "peers"
_NFSTREAM_PYTHON = Path(__file__).parents[1] / "build/nfstream/bin/python"


def redshank(label: str, *arguments: str | Path, output: str = STDOUT, **environment: str) -> Command:
    compiles_every_time = "REDSHANK_CACHE_DIR" in environment
    return Command("redshank", label, [PROGRAM, *arguments], output, environment, warm_up=not compiles_every_time)


def shell(label: str, script: str, *arguments: str | Path, output: str = STDOUT) -> Command:
    """In the script, `$0` is `redshank`, and the arguments follow."""
    return Command("redshank", label, ["sh", "-c", script, PROGRAM, *arguments], output, warm_up=True)


def nfpcapd(capture: Path) -> Command:
    return Command("nfpcapd", "nfpcapd", ["nfpcapd", "-r", capture, "-w", "."], "nfcapd.*")


def suricata(capture: Path) -> Command:
    arguments: list[str | Path] = [
        "suricata",
        "-c",
        _PEERS / "suricata.yaml",
        "--disable-detection",
        "-r",
        capture,
        "-l",
        ".",
    ]
    return Command("suricata", "Suricata, flow log only", arguments, "eve.json")


def nfstream(capture: Path) -> Command:
    arguments: list[str | Path] = [_NFSTREAM_PYTHON, _PEERS / "nfstream_flows.py", capture, "flows.csv"]
    return Command("nfstream", "NFStream", arguments, "flows.csv")
