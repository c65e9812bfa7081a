"""`redshank notify`."""

import sys
from pathlib import Path

import click

from redshank.cli.options import FILE
from redshank.schema.errors import FileError, RedshankError, UsageError
from redshank.schema.wording import printable, suggestion


@click.command()
@click.argument("names", metavar="[OUTPUT]...", nargs=-1)
@click.option("--config", type=FILE, metavar="FILE", required=True, help="The settings that declare the outputs.")
def notify(names: tuple[str, ...], config: Path) -> None:
    """Send a test message to these outputs, or to all, and exit with 1 if any fails."""
    from redshank.respond.notifying.outputs import Output, trial_incident
    from redshank.schema.settings_file import load_settings

    outputs = {each.name: each for each in load_settings(config).output}
    if not outputs:
        raise FileError(config, "it has no [[output]]; docs/service.md has examples")
    for name in sorted(set(names) - set(outputs)):
        raise UsageError(f"there is no output {name!r}{suggestion(name, outputs)}")
    has_failed = False
    for output in [Output(outputs[name]) for name in dict.fromkeys(names or outputs)]:
        try:
            output.send([trial_incident()])
            print(f"{output.name}: sent")
        except RedshankError as error:
            print(f"{output.name}: failed: {printable(str(error))}")
            has_failed = True
    sys.exit(has_failed)
