"""The main job: several builds, one report."""

import tomllib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from leakbench.analysis.caveats import caveats_of
from leakbench.analysis.comparison.crossover import Crossover, find_crossovers
from leakbench.analysis.comparison.overhead import find_overheads
from leakbench.analysis.comparison.result import Comparison, short_names
from leakbench.analysis.comparison.tables import spreadsheet_row, whole_table
from leakbench.analysis.evaluation import Evaluation
from leakbench.analysis.result import worst_verdict
from leakbench.captures.boards import find_board
from leakbench.captures.builder import build as build_target
from leakbench.captures.builder import names_path
from leakbench.captures.catalogue import entries, find_cipher, find_entry
from leakbench.captures.firmware.fit import TooLargeError
from leakbench.captures.settings import Settings
from leakbench.errors import LeakbenchError, unknown_name
from leakbench.progress import progress
from leakbench.workflows._directions import TargetName
from leakbench.workflows._options import SortedOptions, sort_options
from leakbench.workflows._outputs import OutPath, output_folder, write_file, write_json
from leakbench.workflows.cost import cost_sizes
from leakbench.workflows.evaluate import run_evaluation

Choices = str | Sequence[str] | None


def compare(
    *targets: TargetName | Sequence[TargetName],
    out: OutPath | None = None,
    all: bool = False,
    view: str | None = None,
    board: Choices = None,
    compiler: Choices = None,
    opt: Choices = None,
    lengths: Sequence[int] | None = None,
    ad_lengths: Sequence[int] | None = None,
    **options: Any,
) -> Comparison:
    """Evaluate several builds and set them side by side.

    Each target is built for every `board`, `compiler` and `opt` given. A cipher's name stands for all its
    strategies, and `all` widens every target to its cipher. Without targets, `view` names a ready-made
    choice. `out` is a folder for comparison.html, .json, .csv and .md.
    """
    named = [
        item for target in targets for item in ([target] if isinstance(target, str | PathLike) else target)
    ]
    preset = _view(view or "main") if view or not named else {}
    chosen = sort_options(options)
    boards = [find_board(name).name for name in _listed(board) or preset.get("boards", [])]
    pairs, unsuited = _pairs([*preset.get("targets", []), *named], boards, widen=all)
    variants = [
        Settings.from_options({"compiler": name, "opt": level})
        for name, level in product(_listed(compiler) or [None], _listed(opt) or [None])
    ]
    sizes = cost_sizes(lengths or preset.get("lengths"), ad_lengths or preset.get("ad_lengths"))
    folder = output_folder(out) if out is not None else None
    jobs = [
        (target, chosen.settings.but(board=place, compiler=variant.compiler, opt=variant.opt))
        for (target, place), variant in product(pairs, variants)
    ]
    builds, too_large = _evaluate_all(jobs, chosen, sizes)
    if not builds:
        raise LeakbenchError(" ".join(too_large))
    comparison = _comparison(
        builds, [f"Left out: {why}" for why in (*unsuited, *too_large)], with_crossovers=bool(sizes)
    )
    tested = {target for target, _ in pairs}
    missing = [
        t
        for t in named
        if ":" in str(t) and not all and not names_path(t) and find_entry(str(t)).target not in tested
    ]
    if too_large or missing:  # a gate must not pass a build that nobody tested
        comparison = replace(comparison, verdict=worst_verdict([comparison.verdict, "inconclusive"]))
    return _written(comparison, folder) if folder else comparison


def _evaluate_all(
    jobs: Sequence[tuple[TargetName, Settings]], chosen: SortedOptions, sizes: Sequence[tuple[int, int]]
) -> tuple[tuple[Evaluation, ...], list[str]]:
    """Return the evaluations, and why some builds do not fit their boards, which spoils no other."""
    builds, too_large = {}, []
    compilers = ThreadPoolExecutor(1)  # fills the cache ahead; a failure shows again in its turn
    try:
        for job in jobs[1:]:
            compilers.submit(build_target, *job)
        with progress("Builds", len(jobs)) as advance:
            for target, settings in jobs:
                try:
                    done = run_evaluation(target, replace(chosen, settings=settings), sizes=sizes)
                    builds[done.target, done.board, done.build["compiler"], settings.opt] = done
                except TooLargeError as error:
                    too_large.append(str(error))
                advance(1)
    finally:
        compilers.shutdown(cancel_futures=True)
    return tuple(builds.values()), too_large


def _view(name: str) -> dict[str, Any]:
    views = tomllib.loads(Path(__file__).with_name("views.toml").read_text(encoding="utf-8"))
    if name not in views:
        raise unknown_name("view", name, views)
    return dict(views[name])


def _listed(choices: Choices) -> list[Any]:
    items = choices if isinstance(choices, list | tuple) else [] if choices is None else [choices]
    return list(dict.fromkeys(part.strip() for item in items for part in str(item).split(",")))


def _pairs(
    targets: Sequence[TargetName], boards: Sequence[str], *, widen: bool
) -> tuple[list[tuple[TargetName, str | None]], list[str]]:
    """Return what to build for which board, board by board, and what was asked for but does not suit."""
    pairs: list[tuple[TargetName, str | None]] = []
    unsuited = []
    places: Sequence[str | None] = [*boards] or [None]
    for board, target in product(places, targets):
        if names_path(target):
            pairs.append((target, board))
        elif widen or ":" not in str(target):
            cipher = find_cipher(str(target).partition(":")[0])
            suited = [e for e in entries() if e.cipher == cipher and (board is None or board in e.boards)]
            pairs += [(entry.target, board) for entry in suited]
            unsuited += [] if suited else [f"{cipher.name} has no build for {board}."]
        else:
            entry = find_entry(str(target))
            try:
                pairs.append((entry.target, entry.recipe(board).board.name))
            except LeakbenchError as error:
                unsuited.append(str(error))
    if not pairs:
        raise LeakbenchError(" ".join(unsuited))
    return list(dict.fromkeys(pairs)), list(dict.fromkeys(unsuited))


def _comparison(
    builds: tuple[Evaluation, ...], warnings: Sequence[str], *, with_crossovers: bool
) -> Comparison:
    names = short_names(builds)
    crossovers: list[Crossover] = []
    for board in dict.fromkeys(build.board for build in builds) if with_crossovers else ():
        crossovers += find_crossovers(
            {
                name: build.cost.encrypt.by_length
                for name, build in zip(names, builds, strict=True)
                if build.board == board and build.cost and build.cost.encrypt
            }
        )
    caveats = [
        (name, text)
        for name, build in zip(names, builds, strict=True)
        if build.tvla
        for text in caveats_of(build.tvla, build.tvla.delay_sets())
    ]
    return Comparison(
        verdict=worst_verdict(build.verdict for build in builds),
        builds=builds,
        names=names,
        overheads=find_overheads(names, builds),
        crossovers=tuple(crossovers),
        warnings=(*warnings, *(f"{name}: {text}" for name, text in caveats)),
    )


def _written(comparison: Comparison, folder: Path) -> Comparison:
    from leakbench.analysis.render.html import render_page
    from leakbench.analysis.render.tables import render_csv, render_markdown

    page = folder / "comparison.html"
    builds = tuple(replace(build, report=str(page)) for build in comparison.builds)
    comparison = replace(comparison, builds=builds, report=str(page))
    write_json(page.with_suffix(".json"), comparison.to_json())
    records, table = list(map(spreadsheet_row, builds)), whole_table(comparison.by_name())
    columns = list(dict.fromkeys(name for record in records for name in record))
    write_file(page.with_suffix(".csv"), render_csv(columns, [list(map(r.get, columns)) for r in records]))
    write_file(page.with_suffix(".md"), render_markdown(table))
    write_file(page, render_page("Leakage, speed and energy", comparison.report_blocks()))
    return comparison
