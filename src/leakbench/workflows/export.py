"""A core's files for a vendor tool."""

import shutil
import tempfile
from os import PathLike
from pathlib import Path
from typing import Any

from leakbench import accepted_settings
from leakbench.analysis.cores.export import ExportResult
from leakbench.captures.benches.fobos.export import export_core
from leakbench.captures.builder import build
from leakbench.captures.cores import CoreBuild
from leakbench.captures.settings import Settings
from leakbench.errors import LeakbenchError
from leakbench.workflows._directions import TargetName


def export(target: TargetName, *, out: str | PathLike[str], **options: Any) -> ExportResult:
    """Write an FPGA core's sources, test vectors, FOBOS wrapper settings and constraints to a new folder."""
    settings, folder = Settings.from_options(options, accepted_settings.EXPORT), Path(out).expanduser()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise LeakbenchError(
            f"'{folder}' is in use, and nothing in it is overwritten. Name a new or empty folder."
        )
    built = build(target, settings)
    if not isinstance(built, CoreBuild):
        raise LeakbenchError(
            f"{built.target} is software, and only FPGA cores are exported. See `leakbench list`."
        )
    with tempfile.TemporaryDirectory() as scratch:
        wrapper = export_core(built, settings, Path(scratch))
        files = sorted(
            path.relative_to(scratch).as_posix() for path in Path(scratch).rglob("*") if path.is_file()
        )
        for name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path(scratch, name), folder / name)
    return ExportResult(
        built.target, built.board.name, str(folder), tuple(files), (*built.warnings, *wrapper.warnings())
    )
