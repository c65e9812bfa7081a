"""The top-level command, whose help lists the others by task."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import click

from redshank.cli.options import INTERRUPTED
from redshank.cli.values import is_path


class Menu(click.Group):
    def __init__(self, *, sections: Mapping[str, Sequence[click.Command]], **options: Any) -> None:
        super().__init__(commands=[command for section in sections.values() for command in section], **options)
        self._sections = sections

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in self._sections.items():
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:{width}}", each.get_short_help_str(200)) for each in commands])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] == "help":
            if not args[1:]:
                click.echo(ctx.get_help())
                ctx.exit()
            args = [*args[1:], "--help"]
        if args[0] not in self.commands and is_path(args[0]):
            ctx.fail(f"{args[0]!r} is no command; to look for incidents in it, run: redshank analyze {args[0]}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)
