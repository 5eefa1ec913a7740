"""Single functions on six masked words, written for one test."""

_SHARING = """#include "leakbench_masking.h"
void share(lb_masked *in, uint32_t *random, const uint32_t *key, const uint32_t *masks) {
    for (int i = 0; i < 6; i++) in[i] = lb_mask(key[i], masks[i]), random[i] = masks[6 + i];
}
"""
_DESCRIPTION = """function = "f"
arguments = ["output", "in", "random"]
setup = [{ function = "share", arguments = ["in", "random", "key", "masks", "input"] }]
buffers = { in = 48, random = 24, masks = 48 }
key_bytes = 24
block_bytes = 48
"""
BODY_LINE = 6


def function(folder, body, assembly=None):
    """Return the target. `body` starts at `BODY_LINE` of f.c."""
    code = f"void f(lb_masked *out, const lb_masked *in, const uint32_t *random) {{\n{body}\n}}\n"
    (folder / "f.c").write_text(_SHARING + code * (not assembly))
    if assembly:
        lines = assembly.replace("; ", "\n")
        (folder / "g.S").write_text(f".syntax unified\n.thumb\n.global f\n.type f, %function\nf:\n{lines}\n")
    (folder / "f.toml").write_text(f"source = {['f.c', *['g.S'] * bool(assembly)]}\n{_DESCRIPTION}")
    return folder / "f.toml"
