"""What a newcomer types."""

import zipfile
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from redshank.cli import options, redshank
from redshank.schema.errors import RedshankError
from tests.support.captures import pcap


@pytest.fixture
def said(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # commands take over Ctrl-C
    for name in ("a.pcap", "b.pcap"):
        Path(name).write_bytes(pcap([]))
    Path("conn.log").write_text("#separator \\x09\n")
    Path("table.csv").write_text("size,label\n1,normal\n")
    with zipfile.ZipFile("table.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")

    def run(line):
        result = CliRunner().invoke(redshank, line.split())
        return str(result.exception) if isinstance(result.exception, RedshankError) else result.output

    return run


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("a.pcap", "run: redshank analyze a.pcap"),
        ("analyse", "Did you mean 'analyze'"),
        ("help verdicts undo", "Take back an incident's verdict"),
        ("analyze --report a.pcap b.pcap", "a.pcap: it is a capture, and would be overwritten"),
        ("train -o conn.log a.pcap", "conn.log: it is a Zeek log, and would be overwritten"),
        ("analyze a.pcap -o page.html", "use --report page.html"),
        pytest.param(f"explain {'x' * 300} a.pcap", "is not an address or a host name", id="a long host"),
        ("evaluate table.xlsx", "save it as CSV"),
        ("analyze table.csv", "is for train, score and evaluate"),
        ("explain a.pcap 10.0.0.1", "redshank explain 10.0.0.1 a.pcap"),
        ("explain desk-1 missing.pcap", "missing.pcap: No such file"),
        ("extract a.pcap f9e6 -o out.pcap", "redshank extract f9e6 a.pcap"),
        ("extract 1 a.pcap -o out.pcap", "a place in the list"),
        ("verdicts benign 1 --store store", "a place in the list"),
        ("incidents f9e6 12 --store store", "12 looks like a place in the list"),
        ("evaluate", "redshank evaluate table.csv"),
        ("evaluate --train a.csv --test b.csv c.csv", "is c.csv to train or to test on?"),
        ("train table.csv -o model --false-alarm-rate low", "such as 0.01 or 1%"),
        ("analyze a.pcap --plugin missing.py", "missing.py: No such file"),
        ("analyze a.pcap --plugin table.csv", "a plugin is a .py file"),
    ],
)
def test_a_slip_is_told_the_way_on(said, line, answer):
    assert answer in said(line)
    assert Path("a.pcap").read_bytes() == pcap([])


def test_help_lists_every_command_by_task_and_cuts_nothing_off(said):
    listed = said("help").partition("Look into captures and logs:")[2]
    assert listed.split()[0] == "demo"
    assert all(f"\n  {name} " in listed for name in redshank.commands)
    assert "..." not in listed


def test_a_share_may_be_a_percentage():
    assert [options.share(text) for text in ("0.007", "0.7%", "7e-3")] == [0.007] * 3


@pytest.mark.parametrize(
    ("line", "chosen"), [("-o a.json", "json"), ("-o a.txt", "text"), ("--format text -o a.json", "text"), ("", "text")]
)
def test_the_format_follows_the_name_of_the_output(line, chosen):
    context = redshank.commands["analyze"].make_context("analyze", ["a.pcap", *line.split()], click.Context(redshank))
    assert context.params["format_name"] == chosen
