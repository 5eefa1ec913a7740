"""Numbers among a lab's fields, as people write them."""

import math
import re

# The units that each field may carry, and an example.
NUMERIC_FIELDS = {
    "clock": ("Hz", "7.37e6 or 7.37 MHz"),
    "bandwidth": ("Hz", "2e8 or 200 MHz"),
    "sample_rate": ("Hz|Sa?/s|S?[Pp][Ss]", "1e9 or 1 GS/s"),
    "adc_bits": ("bits?", "12"),
    "capture_hours": ("h|hours?", "5.5"),
}
_PREFIXES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
# One comma could be a decimal mark, so only several count as separators of thousands.
_NUMBER = r"[-+]?(?:[0-9]{1,3}(?:,[0-9]{3}){2,}|[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


def quantity(name: str, value: object) -> float | None:
    """Return a field's value in its base unit, or `None` if it is not a finite number."""
    unit = NUMERIC_FIELDS.get(name, ("",))[0]
    match = re.fullmatch(rf"\s*({_NUMBER})\s*([kKMG]?)(?:{unit})?\s*", str(value))
    number = float(match[1].replace(",", "")) * _PREFIXES[match[2]] if match else math.nan
    return number if math.isfinite(number) and (number >= 0 or name not in NUMERIC_FIELDS) else None
