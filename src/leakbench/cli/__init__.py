"""The `leakbench` command."""

import importlib
import json
import pkgutil
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import leakbench
from leakbench.cli import commands

_FIRST = ("compare", "evaluate", "list", "kat", "tvla", "timing", "cost", "explain", "capture", "report")


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Keep the promise of one JSON object also when the flags cannot be parsed."""
        as_json = "--json" in args
        try:
            return super().parse_args(ctx, args)
        except Exception as error:  # Typer exports no class for usage errors in all its releases
            if as_json and (describe := getattr(error, "format_message", None)):
                print(json.dumps({"error": describe()}))
            raise


def _print_version(asked: bool) -> None:
    if asked:
        print(f"leakbench {leakbench.__version__}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
)


def _before_any_command(_version: Annotated[bool, _VERSION] = False) -> None:
    """Give the program its own flag."""


def application() -> typer.Typer:
    """Return the command line, with a command for each module of `commands`."""
    app = typer.Typer(
        help="Does an implementation of a lightweight cipher leak, where, and what does it cost?",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_before_any_command)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in sorted(names, key=lambda name: (_FIRST.index(name) if name in _FIRST else len(_FIRST), name)):
        app.command(name, cls=_Command)(importlib.import_module(f"{commands.__name__}.{name}").run)
    return app


def main() -> None:
    application()(prog_name="leakbench")
