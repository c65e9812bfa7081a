import os
import subprocess
import sys
from pathlib import Path


def test_no_damaged_datagram_makes_a_kernel_read_out_of_bounds():
    command = [sys.executable, "-m", "pytest", "-qx", "-pno:cacheprovider", Path(__file__).with_name("mutations.py")]
    result = subprocess.run(command, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
