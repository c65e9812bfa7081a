"""Results as Markdown."""

from collections.abc import Iterable, Mapping

from .measure import Measurement

Result = Measurement | str  # or why there is none


def table(title: str, results: Mapping[str, Result]) -> str:
    """One row for each labelled result. Ratios are to the first that was measured."""
    measured = {label: result for label, result in results.items() if isinstance(result, Measurement)}
    reference = next(iter(measured), "")
    lines = [
        f"### {title}",
        "",
        "| Command | Time (s) | Range (s) | Time ratio | Peak memory (MB) |",
        "|---" + "|--:" * 4 + "|",
    ]
    for label, result in results.items():
        cells = _figures(result, measured[reference]) if isinstance(result, Measurement) else [result, "", "", ""]
        lines.append(row([label, *cells]))
    return "\n".join(lines) + "\n"


def row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _figures(result: Measurement, reference: Measurement) -> list[str]:
    return [
        f"{result.seconds:.2f}",
        f"{result.fastest:.2f} to {result.slowest:.2f}",
        f"{result.seconds / reference.seconds:.2f}x",
        f"{result.peak_bytes / 1e6:,.0f}",
    ]
