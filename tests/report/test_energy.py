import numpy as np
import pytest

import leakbench
from leakbench import LeakbenchError
from tests.reference_data import SAMPLES, needs_reference_data

SHUNT = {"shunt_ohms": 10, "gain": 20, "supply_volts": 3.3, "sample_rate": 1e6}


@pytest.mark.parametrize("polarity", [1, -1])
def test_energy_is_supply_times_charge(polarity):
    amperes = np.tile([4e-3, 6e-3], (3, 1000))  # 5 mA on average, for 2 ms
    result = leakbench.energy(polarity * amperes * 10 * 20, message_bytes=16, **SHUNT)
    assert result.nj_per_trace == pytest.approx(33_000)
    assert (result.mean_power_mw, result.peak_power_mw) == pytest.approx((16.5, 19.8))
    assert result.nj_per_bit == pytest.approx(33_000 / 128)
    assert bool(result.warnings) == (polarity < 0)


def test_ac_coupled_traces_are_refused(tmp_path):
    traces = np.random.default_rng(0).normal(0.01, 0.1, (20, 500))
    with pytest.raises(LeakbenchError, match="AC-coupled"):
        leakbench.energy(traces, **SHUNT)
    leakbench.convert(traces + 1, tmp_path / "project.cwp")
    with pytest.raises(LeakbenchError, match="ChipWhisperer's input is AC-coupled"):
        leakbench.energy(tmp_path / "project.cwp", **SHUNT)


@needs_reference_data
@pytest.mark.parametrize("folder", ["cw-lite-arm", "cw-husky-sam4s"])
def test_chipwhisperer_traces_in_a_plain_file_are_refused(folder):
    with pytest.raises(LeakbenchError, match="AC-coupled"):
        leakbench.energy(SAMPLES / "traces" / folder / "lab4_2_traces.npy", **SHUNT)
