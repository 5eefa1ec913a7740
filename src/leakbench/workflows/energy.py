"""Energy from measured traces."""

from typing import Any

from leakbench.analysis.energy import EnergyResult, Shunt, require_current, shunt_energy
from leakbench.analysis.leakage.options import checked_between
from leakbench.captures.settings import Settings
from leakbench.errors import LeakbenchError
from leakbench.workflows._opened import opened_traces
from leakbench.workflows.open_traces import TraceSource


def energy(
    source: TraceSource,
    *,
    shunt_ohms: float,
    supply_volts: float,
    gain: float = 1.0,
    sample_rate: float | None = None,
    message_bytes: int | None = None,
    **options: Any,
) -> EnergyResult:
    """Work out power and energy from DC-coupled traces of the voltage across a shunt.

    Each trace counts whole, so `crop` it to the operation. `sample_rate` is needed if the file lacks it, and
    `message_bytes` gives the energy per bit. `options` are those of `open_traces`.
    """
    values = {"shunt_ohms": shunt_ohms, "gain": gain, "supply_volts": supply_volts}
    shunt = Shunt(*(checked_between(name, value, 1e-6, 1e9) for name, value in values.items()))
    length = Settings.from_options({"message_bytes": message_bytes}).message_bytes
    with opened_traces(source, options) as traces:
        require_current(traces)
        rate = traces.info.sample_rate if sample_rate is None else sample_rate
        if rate is None:
            raise LeakbenchError("The traces do not record their sample rate. Give it with --sample-rate.")
        return shunt_energy(traces, shunt, checked_between("sample_rate", rate, 1e-3, 1e15), length)
