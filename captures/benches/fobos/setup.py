"""The options of a FOBOS bench, checked before anything is sent."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leakbench.captures.bench_options import BenchOptions
from leakbench.captures.cores import CoreBuild
from leakbench.captures.cores.power import DEFAULT_CLOCK_HZ
from leakbench.captures.settings import Settings
from leakbench.errors import LeakbenchError

DEFAULT_FIFO_BYTES = 2048
PROGRAMMERS = ("cw305", "nexys3", "nexys4")

_COMMON = (
    "version",
    "timeout",
    "retries",
    "samples_per_cycle",
    "cycles",
    "first_cycle",
    "fifo_bytes",
    "power_gain",
)
_BY_VERSION = {
    2: (
        "channel",
        "volts",
        "offset_volts",
        "trigger",
        "power_channel",
        "power_volts",
        "shunt_ohms",
        "supply_volts",
    ),
    3: ("gain", "high_range", "pinout"),
}
_PROGRAMMING = ("bitstream", "programmer", "program_command")
_ADDRESSES = {2: ("serial", "scope"), 3: ("host", "port")}
_VIRTUAL = ("faults", "faults_after", "patience", "delays")


@dataclass(frozen=True)
class Setup:
    """docs/fobos.md describes each option."""

    version: int
    clock_hz: float
    timeout: float
    retries: int
    samples_per_cycle: int
    cycles: int | None
    first_cycle: int
    fifo_bytes: int
    power_gain: int
    bitstream: Path | None
    programmer: str | None
    program_command: str | None
    host: str | None
    port: int
    gain: int
    high_range: bool
    pinout: int
    serial: str | None
    scope: Any  # a VISA resource, or its name
    channel: int
    volts: float
    offset_volts: float
    trigger: str
    power_channel: int
    power_volts: float
    shunt_ohms: float
    supply_volts: float

    def shaping(self) -> dict[str, Any]:
        """Return the options that shape the samples."""
        front_end = ("gain", "high_range") if self.version == 3 else ("channel", "volts", "offset_volts")
        names = ("version", "clock_hz", "samples_per_cycle", "cycles", "first_cycle", *front_end)
        return {name: getattr(self, name) for name in names}


def read_setup(build: CoreBuild, settings: Settings) -> Setup:
    options, board = BenchOptions(settings.bench_option), build.board.details
    version = int(options.choice("version", "2" if "serial" in options else "3", ("2", "3")))
    attached = (*_ADDRESSES[version], *_PROGRAMMING)
    if settings.virtual and (given := [name for name in attached if name in options]):
        raise LeakbenchError(f"A virtual board takes no {given[0]}. Leave out that option, or --virtual.")
    options.allow_only((*_COMMON, *_BY_VERSION[version], *(_VIRTUAL if settings.virtual else attached)))
    if not settings.virtual and not options.get(_ADDRESSES[version][0]):
        raise LeakbenchError(
            "Say where the control board is: --bench-option host=ADDRESS for FOBOS 3, or serial=PORT for FOBOS 2. "
            "There is no default. Without a board, add --virtual."
        )
    clock_hz = settings.clock or DEFAULT_CLOCK_HZ
    step = 1e6 if version == 2 else 1e3
    if not 1e6 <= clock_hz <= 100e6 or clock_hz % step:
        raise LeakbenchError(
            f"The clock is {clock_hz:,.0f} Hz. FOBOS {version} makes 1 to 100 MHz in steps of {step:,.0f} Hz."
        )
    most_samples = int(100e6 // clock_hz) if version == 3 else 1000

    def text(name: str) -> str | None:
        return str(options.get(name)) if options.get(name) else None

    return Setup(
        version=version,
        clock_hz=clock_hz,
        timeout=options.number("timeout", 30 if settings.virtual else 10, 0.01, 3600),
        retries=options.whole("retries", 3, 0, 100),
        samples_per_cycle=options.whole("samples_per_cycle", min(4, most_samples), 1, most_samples),
        cycles=options.whole("cycles", 0, 1, 2**31) if "cycles" in options else None,
        first_cycle=options.whole("first_cycle", 0, 0, 2**31),
        fifo_bytes=read_fifo_bytes(options),
        power_gain=int(options.choice("power_gain", "25", ("25", "50", "100", "200"))),
        bitstream=Path(options.get("bitstream")).expanduser() if text("bitstream") else None,
        programmer=options.choice("programmer", "", PROGRAMMERS) if "programmer" in options else None,
        program_command=text("program_command"),
        host=text("host"),
        port=options.whole("port", 9995, 1, 65535),
        gain=options.whole("gain", 20, 0, 60),
        high_range=options.flag("high_range"),
        pinout=options.whole("pinout", board["fobos_pinout"], 0, 1),
        serial=text("serial"),
        scope=options.get("scope"),
        channel=options.whole("channel", 1, 1, 4),
        volts=options.number("volts", 0.2, 0.001, 100),
        offset_volts=options.number("offset_volts", 0, -100, 100),
        trigger=options.choice("trigger", "external", ("external", "1", "2", "3", "4")),
        power_channel=options.whole("power_channel", 2, 1, 4),
        power_volts=options.number("power_volts", 3.2, 0.001, 100),
        shunt_ohms=options.number("shunt_ohms", 1, 0.001, 1000),
        supply_volts=options.number("supply_volts", board["core_volts"], 0.1, 10),
    )


def read_fifo_bytes(options: BenchOptions) -> int:
    return options.whole("fifo_bytes", DEFAULT_FIFO_BYTES, 64, 1 << 16)
