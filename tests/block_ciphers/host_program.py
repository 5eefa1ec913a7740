"""A target's sources outside the harness, for calls that no bench makes."""

from leakbench.captures.catalogue import find_entry
from leakbench.captures.ciphers import load_target_function
from leakbench.captures.paths import TARGETS


def compiler_command(target, folder):
    """Return the command without its output, and the cipher. Generated headers go into `folder`."""
    recipe = find_entry(target).recipe("host")
    headers = load_target_function(recipe.generators[0])(recipe.cipher.name)
    for name in headers:
        (folder / name).write_text(headers[name])
    includes = [f"-I{path}" for path in (folder, TARGETS / "harness" / "include", *recipe.includes)]
    defines = [f"-D{name}={value}" for name, value in recipe.defines.items()]
    return [
        "cc",
        "-O2",
        "-Wall",
        "-Wextra",
        "-Werror",
        *recipe.flags,
        *includes,
        *defines,
        *recipe.sources,
    ], recipe.cipher
