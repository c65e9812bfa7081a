import shutil
import subprocess

import pytest

from redshank.sources.text import lines

INTERLEAVED = """\
10 1700000000.000001 execve("/bin/sh", ["sh"], 0x7f /* 1 var */) = 0
10 1700000000.000002 vfork( <unfinished ...>
11 1700000000.000003 execve("/no/ls", ["ls"], 0x7f /* 1 var */) = -1 ENOENT (No such file or directory)
11 1700000000.000004 execve("/bin/ls", ["ls"], 0x7f /* 1 var */ <unfinished ...>
10 1700000000.000005 <... vfork resumed>) = 11
11 1700000000.000006 <... execve resumed>) = 0
11 1700000000.000007 write(1, "x) = 5", 6) = 6
11 1700000000.000008 +++ exited with 0 +++
10 1700000000.000009 --- SIGCHLD {si_signo=SIGCHLD} ---
10 1700000000.000010 exit_group(0) = ?
"""


@pytest.mark.parametrize("block", [1 << 20, 200])
def test_unfinished_calls_count_once_and_children_inherit_the_program(read, monkeypatch, block):
    monkeypatch.setattr(lines, "BLOCK_SIZE", block)
    monkeypatch.setattr("redshank.sources.calls.strace._LOOK_AHEAD", 3)
    calls, traces, [account] = read({"out": INTERLEAVED})
    assert traces.select("program", "calls").rows() == [("sh", 3), ("sh", 1), ("ls", 2)]
    assert calls["time"].dt.microsecond().to_list() == [1, 2, 10, 3, 4, 7]
    assert (account.read, account.used) == (10, 6)


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
@pytest.mark.parametrize("options", ["-f -ttt -o out", "-ff -t -o out", "-f -tt", "-f -r -T -i -o out"])
def test_each_form_of_real_output_gives_the_same_programs(read, tmp_path, options):
    command = ["strace", *options.split(), "sh", "-c", "ls / >/dev/null; cat /dev/null; :"]
    errors = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stderr
    calls, traces, _ = read({"errors": errors} if errors else {})
    assert sorted(traces.filter(traces["calls"] > 20)["program"]) == ["cat", "ls", "sh"]
    assert calls["time"].has_nulls() == ("-ttt" not in options)
