from types import SimpleNamespace

import pytest


@pytest.fixture(autouse=True)
def impatient_programmer(monkeypatch):
    """The library waits two seconds for a real bootloader to start."""
    module = "chipwhisperer.hardware.naeusb.programmer_stm32fserial"
    monkeypatch.setattr(f"{module}.time", SimpleNamespace(sleep=lambda seconds: None))
