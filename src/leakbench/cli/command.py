"""What all commands share: the flags made from `Settings`, the output, and the exit status."""

import functools
import inspect
import json
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from leakbench.captures.settings import OPTIONS, Group, Settings
from leakbench.errors import LeakbenchError, WrongOutputError

if TYPE_CHECKING:
    from leakbench.analysis.result import Result

Target = Annotated[
    str, typer.Argument(help="CIPHER:STRATEGY, or the path of a source folder, an image or an RTL design.")
]

_INTERRUPTED = 130
_EXTRA_SPELLINGS = {"define": ["-D"], "opt": ["-O"]}
_METAVARS: dict[type, str] = {tuple: "TEXT", dict: "NAME=VALUE"}
_JSON = {"as_json": (Annotated[bool, typer.Option("--json", help="Print one JSON object.")], False)}
_GATES = {
    "fail_on_leak": (Annotated[bool, typer.Option("--fail-on-leak", help="Exit with 1 on a leak.")], False),
    "require_clean": (
        Annotated[
            bool, typer.Option("--require-clean", help="Exit with 1 unless the verdict is no-leak-detected.")
        ],
        False,
    ),
}

Flags = Mapping[str, tuple[Any, Any]]  # keyword argument: (annotation, default)


def command(
    *settings: Group | tuple[str, ...] | Flags, gate: bool = False
) -> Callable[[Callable[..., "Result"]], Callable[..., None]]:
    """Make a command of a function that returns a result.

    Each of `settings` is a group of `Settings`, the names of some, or further shared flags. Those
    that the user typed reach the function's `**options`. `gate` adds the flags that act on a verdict.
    """
    shared: dict[str, tuple[Any, Any]] = {}
    for item in settings:
        shared.update(item if isinstance(item, Mapping) else _setting_flags(item))

    def decorate(function: Callable[..., "Result"]) -> Callable[..., None]:
        @functools.wraps(function)
        def run(
            context: typer.Context,
            as_json: bool,
            fail_on_leak: bool = False,
            require_clean: bool = False,
            **given: Any,
        ) -> None:
            arguments = {
                name: value for name, value in given.items() if name not in shared or _typed(context, name)
            }
            result = _call(function, arguments, as_json)
            _show(result, as_json)
            if getattr(result, "interrupted", False):
                raise typer.Exit(_INTERRUPTED)
            verdict = getattr(result, "verdict", None)
            if (
                result.has_wrong_answer()
                or (fail_on_leak and result.has_leak())
                or (require_clean and verdict != "no-leak-detected")
            ):
                raise typer.Exit(1)

        own = [p for p in inspect.signature(function).parameters.values() if p.kind is not p.VAR_KEYWORD]
        added = [inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)]
        added += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for name, (annotation, default) in {**shared, **(_GATES if gate else {}), **_JSON}.items()
        ]
        run.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return run

    return decorate


def _typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"


def _setting_flags(selection: Group | tuple[str, ...]) -> Flags:
    flags = {}
    for name, option in OPTIONS.items():
        if option.group != selection if isinstance(selection, str) else name not in selection:
            continue
        default, flag = getattr(Settings(), name), name.replace("_", "-")
        spelling = f"--{flag}/--no-{flag}" if default is True else f"--{flag}"
        details = typer.Option(
            spelling,
            *_EXTRA_SPELLINGS.get(name, []),
            help=option.help,
            metavar="|".join(option.choices) or _METAVARS.get(option.kind),
        )
        if option.kind in (tuple, dict):
            flags[name] = (Annotated[list[str] | None, details], None)
        else:
            kind: Any = option.kind if default is not None else option.kind | None
            flags[name] = (Annotated[kind, details], default)
    return flags


def _call(function: Callable[..., "Result"], arguments: dict[str, Any], as_json: bool) -> "Result":
    try:
        with redirect_stdout(sys.stderr):  # some libraries print
            return function(**arguments)
    except LeakbenchError as error:
        _fail(str(error), 1 if isinstance(error, WrongOutputError) else 2, as_json)
    except OSError as error:
        place = f"'{error.filename}': " if error.filename else ""
        _fail(
            f"{place}{error.strerror or error}. Check the path, its permissions and the free space.",
            2,
            as_json,
        )
    except MemoryError:
        _fail("This machine ran out of memory. Test fewer samples, or lower --memory-limit.", 2, as_json)
    except KeyboardInterrupt:
        _fail("Interrupted.", _INTERRUPTED, as_json)


def _fail(message: str, status: int, as_json: bool) -> NoReturn:
    print(f"leakbench: {message}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message}))
    raise typer.Exit(status)


def _show(result: "Result", as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.to_json(), indent=1, allow_nan=False))
        return
    from leakbench.analysis.render.terminal import print_blocks

    print_blocks(result.summary())
