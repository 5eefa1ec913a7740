"""The ForkAE tree as a shared library, for calls that no bench makes."""

import ctypes
import subprocess

from leakbench.captures.catalogue import find_entry
from leakbench.captures.ciphers import load_target_function
from leakbench.captures.paths import TARGETS


def load(target, folder):
    recipe = find_entry(target).recipe("host")
    for generator in recipe.generators:
        for name, text in load_target_function(generator)(recipe.cipher.name).items():
            (folder / name).write_text(text)
    includes = (folder, TARGETS / "harness" / "include", *recipe.includes)
    library = folder / "forkae.so"
    command = ["cc", "-O1", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", library]
    command += [f"-I{path}" for path in includes] + [
        f"-D{name}={value}" for name, value in recipe.defines.items()
    ]
    subprocess.run([*command, *recipe.sources], check=True)
    return ctypes.CDLL(str(library))
