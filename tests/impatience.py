"""ChipWhisperer's programmers wait for seconds until a real bootloader has started. A virtual one needs no time."""

from importlib import import_module
from types import SimpleNamespace

WAITING = (
    "capture.api.programmers",
    "hardware.naeusb.bootloader_sam3u",
    "hardware.naeusb.programmer_neorv32",
    "hardware.naeusb.programmer_stm32fserial",
    "hardware.naeusb.serial",
)


def hurry_the_programmers():
    for module in WAITING:
        import_module(f"chipwhisperer.{module}").time = SimpleNamespace(sleep=lambda seconds: None)
