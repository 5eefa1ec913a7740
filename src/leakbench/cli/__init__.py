"""The `leakbench` command."""

import importlib
import pkgutil

import typer

from leakbench.cli import commands

_FIRST = ("compare", "evaluate", "list", "kat", "tvla", "timing", "cost", "explain", "capture", "report")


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
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in sorted(names, key=lambda name: (_FIRST.index(name) if name in _FIRST else len(_FIRST), name)):
        app.command(name.replace("_", "-"))(importlib.import_module(f"{commands.__name__}.{name}").run)
    return app


def main() -> None:
    application()(prog_name="leakbench")
