"""From a recipe to a linked image: compilers, the harness, the cache, and what an ELF file can tell."""

from leakbench.captures.firmware.build import FirmwareBuild, build_firmware

__all__ = ["FirmwareBuild", "build_firmware"]
