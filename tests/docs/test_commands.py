"""Commands that cannot be run here are still checked against the command line, the Makefile and the benchmarks."""

import contextlib
import copy
import re
from itertools import pairwise

import click
import pytest

from benchmarks.suites import SUITES
from fuzz import TARGETS
from redshank.cli import redshank
from redshank.detect.registry import choices
from redshank.learn.registry import DETECTORS, TRACE_DETECTORS
from tests.support import manual

OTHER_PROGRAMS = {"cp", "curl", "dask", "nats-server", "openssl", "pip", "source", "systemctl", "tcpdump", "useradd"}
NAMES = {"--detector": {*DETECTORS, *TRACE_DETECTORS, "baseline", "NAME"}, "--only": set(choices())}


def subcommand(words):
    """The command that the first words name, and the other words."""
    command = redshank
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def options_in(words):
    return {word for word in words if word.startswith("--")}


def check_redshank(words):
    command, arguments = subcommand(words)
    for option, value in pairwise(arguments):
        if option in NAMES and "--plugin" not in arguments:
            assert set(value.split(",")) <= NAMES[option], words
    params = [copy.copy(each) for each in command.params]
    for each in params:
        each.callback = None  # some open a store
    click.Command(command.name, params=params).make_context(command.name, arguments)


def check_mention(words):
    """Running text may leave out arguments and values, as in `analyze --model`."""
    command, arguments = subcommand(words)
    assert options_in(arguments) <= {"--help", *(name for each in command.params for name in each.opts)}, words
    with contextlib.suppress(click.MissingParameter, click.BadOptionUsage):
        check_redshank(words)


def check_make(words):
    assert words[0] in re.findall(r"^(\w+):", (manual.ROOT / "Makefile").read_text(), re.M)


def check_python(words):
    flag, module, *arguments = words
    is_the_benchmark = module == "benchmarks"
    path = manual.ROOT / module.replace(".", "/")
    source = path / "__main__.py" if path.is_dir() else path.with_suffix(".py")
    assert flag == "-m"
    assert options_in(arguments) <= set(re.findall(r'"(--[\w-]+)"', source.read_text())), words
    if is_the_benchmark and "--only" in arguments:
        assert arguments[arguments.index("--only") + 1] in SUITES
    if module == "fuzz":
        assert arguments[0] in TARGETS


def check_pytest(words):
    assert (manual.ROOT / words[0]).exists()


CHECKS = {"redshank": check_redshank, "make": check_make, "python": check_python, "pytest": check_pytest}


@pytest.mark.parametrize("page", manual.PAGES)
def test_commands_after_a_prompt_are_valid(page):
    for block in manual.blocks(manual.PAGES[page], "console"):
        assert all(line.startswith("$ ") for line in manual.lines(block.content))
    for program, *words in manual.prompted_commands(manual.PAGES[page]):
        if program not in OTHER_PROGRAMS:
            CHECKS[program](words)


@pytest.mark.parametrize("page", manual.PAGES)
def test_commands_in_running_text_are_valid(page):
    for span in manual.code_spans(manual.PAGES[page]):
        program, *words = span.removeprefix("sudo ").split()
        if program in redshank.commands and options_in(words):
            check_mention([program, *words])
        elif program in CHECKS and words:
            (CHECKS | {"redshank": check_mention})[program](words)


@pytest.mark.parametrize(
    "line",
    [
        "$ sudo -u ids /opt/bin/redshank watch --interfaces eth1",
        "$ tcpdump -w - | redshank analyse -",
        "$ TOKEN=$(redshank tokens create siem)",
        "$ redshank evaluate table.csv --detector auto,nothing",
        "$ redshank analyze capture.pcap --only nothing",
        "$ python -m fuzz nothing",
        "$ make benchmarks",
        "$ python -m benchmarks --only nothing",
        "$ python -m benchmarks.stories --last-seed 3",
    ],
)
def test_a_wrong_command_is_noticed(line):
    program, *words = manual.commands(line)[-1]
    with pytest.raises((AssertionError, click.UsageError, LookupError)):
        CHECKS[program](words)
