import argparse
import os
import platform
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from . import growth, report, tools
from .measure import Command, CommandError, Comparison, measure, warm_page_cache
from .suites import SUITES

NOT_INSTALLED = "not installed"
_Outcome = tuple[str, list[report.Result]]  # a table, and all that is in it


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    folder = options.dir.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    chosen_tools = select(tools.NAMES, options.only, options.skip)
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}. Whole processes with "
        f"a warm page cache; the median time of {options.runs}, and the memory of each tool's largest process.\n"
    )
    failed = False
    for suite in select(SUITES, options.only, options.skip):
        for comparison in SUITES[suite](folder):
            run = _grow if isinstance(comparison, growth.Growth) else _compare
            table, results = run(comparison, chosen_tools, options.runs, folder)
            failed |= any(isinstance(result, str) and result != NOT_INSTALLED for result in results)
            if results:
                print(table, flush=True)
    return int(failed)


def select(names: Collection[str], only: Collection[str], skip: Collection[str]) -> list[str]:
    """Suites and tools share the two options, so `only` narrows these names only if it holds one of them."""
    wanted = [name for name in names if name in only] or names
    return [name for name in wanted if name not in skip]


def _compare(comparison: Comparison, chosen_tools: list[str], runs: int, folder: Path) -> _Outcome:
    for path in comparison.inputs:
        warm_page_cache(path)
    results = {each.label: _result(each, runs, folder) for each in comparison.commands if each.tool in chosen_tools}
    return report.table(comparison.title, results), list(results.values())


def _grow(sized: growth.Growth, chosen_tools: list[str], runs: int, folder: Path) -> _Outcome:
    for path in sized.inputs:
        warm_page_cache(path)
    jobs = [job for job in sized.jobs if job[0].tool in chosen_tools]
    results = {job[0].label: [_result(each, runs, folder) for each in job] for job in jobs}
    return growth.table(sized, results), [result for some in results.values() for result in some]


def _result(command: Command, runs: int, folder: Path) -> report.Result:
    if not command.installed:
        return NOT_INSTALLED
    print(f"Running {command.label}", file=sys.stderr)
    try:
        return measure(command, runs, folder)
    except CommandError as error:
        return f"failed, {error}"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Time Redshank beside its peers.")
    names: dict[str, Any] = {"nargs": "+", "choices": [*SUITES, *tools.NAMES], "default": [], "metavar": "NAME"}
    parser.add_argument("--dir", type=Path, default="build/bench", help="where inputs are kept (default: %(default)s)")
    parser.add_argument(
        "--runs", type=int, choices=range(1, 100), default=3, metavar="N", help="of each command (default: %(default)s)"
    )
    parser.add_argument("--only", **names, help="suites and tools to run, of: %(choices)s")
    parser.add_argument("--skip", **names, help="suites and tools to leave out")
    return parser


if __name__ == "__main__":
    sys.exit(main())
