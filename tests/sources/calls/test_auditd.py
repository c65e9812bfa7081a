import gzip
import random

import pytest

from redshank import RedshankError
from redshank.lab.simulator.audit import record, server_log
from redshank.sources.text import lines


def test_order_rotation_repeats_and_blocks_do_not_change_the_traces(read, tmp_path, monkeypatch):
    events = list(server_log("web1", 600, 60, taken_at=300))
    whole, traces, _ = read({"whole/audit.log": "".join(events)})
    older, newer = ("".join(part).splitlines(keepends=True) for part in (events[:300], events[290:]))
    random.Random(1).shuffle(newer)
    monkeypatch.setattr(lines, "BLOCK_SIZE", 1 << 15)
    monkeypatch.setattr("redshank.sources.calls.auditd._HELD_BACK", 280)
    read({"parts/audit.log.1.gz": gzip.compress("".join(older).encode()), "parts/audit.log": "".join(newer)})
    calls, same, accounts = read(tmp_path / "parts")
    assert calls.equals(whole)
    assert same["program"].to_list() == traces["program"].to_list()
    assert sum(each.used for each in accounts) == len(events)
    assert sum(each.read for each in accounts) == 2 * (len(events) + 10)


def test_traces_end_at_execve_and_exit_and_are_apart_by_node(read):
    steps = [("read", "a", "x"), ("read", "a", "y"), ("execve", "a", "x"), ("read", "a", "x"), ("exit_group", "a", "x")]
    log = [record(n, n, call, f"/bin/{exe}", 7, node) for n, (call, exe, node) in enumerate(steps)]
    log += [record(8, 8, "read", "/bin/a", 7, "x"), record(9, 9, "execve", "/bin/a", 7, "x").replace("=yes", "=no")]
    log += [record(10, 10, "execve", "/bin/b", 8, "x").replace("ppid=1 ", "ppid=7 ")]
    calls, traces, _ = read({"audit.log": "".join(log)})
    assert traces["calls"].to_list() == [1, 1, 3, 2, 1]
    assert calls.drop_nulls("launcher").select("launcher", "program").rows() == [("a", "a"), ("a", "b")]


@pytest.mark.parametrize(
    ("old", "new", "column", "value"),
    [
        ("c000003e syscall=42", "40000003 syscall=11", "call", "execve"),
        ("c000003e syscall=42", "c00000b7 syscall=203", "call", "connect"),
        ("c000003e syscall=42", "80000016 syscall=5", "call", "5"),
        ('exe="/bin/a"', "exe=" + b"/opt/my tool;58d1ccfb (deleted)".hex().upper(), "program", "my tool"),
        ('exe="/bin/a"', "exe=2FFF", "program", r"\xff"),
        ("key=(null)", 'key=(null)\x1dARCH=x86_64 SYSCALL=connect AUID="ann" UID="root"', "user", "ann"),
        ("auid=1000", "auid=4294967295", "user", None),
        ("type=SYSCALL msg=", "Mar  3 08:00:00 web1 kernel: audit: type=1300 ", "user", "1000"),
    ],
)
def test_fields(read, old, new, column, value):
    calls, *_ = read({"log": record(0, 1, "connect", "/bin/a", 7, auid=1000).replace(old, new)})
    assert calls[column].to_list() == [value]


def test_damaged_and_forged_records_are_skipped(read):
    sound = record(0, 1, "read", "/bin/a", 7)
    forged = f"type=USER msg=audit(1.000:2): msg='{record(0, 3, 'ptrace', '/bin/a', 7).splitlines()[0]}'\n"
    calls, _, [account] = read({"log": sound + forged + "noise\n" + sound[:90]})
    assert (calls["call"].to_list(), account.read, account.used) == (["read"], 5, 1)
    assert sorted(account.first_lines.values()) == [[4], [5]]


def test_interpreted_output_is_refused_with_the_fix(read):
    with pytest.raises(RedshankError, match="ausearch --raw"):
        read({"log": "----\ntype=SYSCALL msg=audit(12/07/2016 02:16:24.827:17) : arch=x86_64 syscall=read pid=1 \n"})


def test_a_real_log(read, data):
    calls, _, [account] = read(data / "tables/auditd/ait_apache_audit.log.gz")
    assert (account.read, account.used, (calls["program"] == "apache2").sum()) == (20_000, 8645, 7672)
