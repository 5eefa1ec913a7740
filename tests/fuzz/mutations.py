"""Ways to damage a file. Each takes its content and a random generator, and returns the new content."""

import io
import json
import re
import struct
import zipfile
import zlib
from functools import cache

NUMBERS = [
    "0",
    "-1",
    "1",
    "2",
    "255",
    "65536",
    "2147483647",
    "4294967295",
    "1" + "0" * 12,
    "9" * 30,
    "9" * 5000,
]
NUMBERS += ["1e308", "1e999", "1e-320", "nan", "-inf", "0x10", "1_0", "0.5", "1,5", "\u0663", "\u00b2", ""]
TEXTS = ["", " ", ".", "..", "/", "~nobody-here", "a\0b", "a" * 5000, "\u0130\u00df", "*[(", "-1"]
VALUES = [
    None,
    True,
    0,
    -1,
    2,
    0.5,
    2**63,
    10**400,
    1e308,
    [],
    {},
    [[]],
    [None],
    [-1, "a"],
    {"a": {}},
    *TEXTS,
]
MARKS = [
    *(bytes([mark]) for mark in b"\0\n\r\t ,;.\"'#=-_[]{}<0Fx\xff"),
    b"a.",
    b"1,",
    b"\xef\xbb\xbf",
    b"<style>",
]
BOMB_MIB = 4095


def cut(content, random):
    return content[: random.randrange(len(content))]


def flip(content, random):
    at = _position(content, random)
    return _put(content, at, bytes([content[at] ^ 1 << random.randrange(8)]))


def overwrite(content, random):
    size = random.choice([1, 1, 2, 4, 64, 512])
    return _put(content, _position(content, random), random.choice([bytes(size), random.randbytes(size)]))


def length_field(content, random):
    """Set what looks like a small binary number to an edge, or to a value near its own."""
    size, order = random.choice([1, 2, 4, 4, 4, 8]), random.choice(["little"] * 3 + ["big"])
    for _ in range(30):
        at = _position(content, random)
        old = int.from_bytes(content[at : at + size], order)
        if 0 < old <= len(content):
            break
    top = 1 << 8 * size
    new = random.choice(
        [0, 1, -1, top // 2, top // 2 - 1, top // 4, top // 16, old - 1, old + 1, old // 2, 2 * old]
    )
    return _put(content, at, (new % top).to_bytes(size, order))


def splice(content, random):
    """Drop or repeat some bytes."""
    start = _position(content, random)
    stop = start + random.choice([1, 2, 4, 16, 200])
    return content[:start] + content[start:stop] * random.choice([0, 0, 2, 50]) + content[stop:]


def mark(content, random):
    """Insert a separator or bracket, perhaps often enough to show deep recursion or quadratic time."""
    at = _position(content, random)
    return content[:at] + random.choice(MARKS) * random.choice([1] * 12 + [3, 3000, 100_000]) + content[at:]


def number(content, random):
    return _substitute(rb"[-+]?\d[\d.]*", content, random.choice(NUMBERS).encode(), random)


def line(content, random):
    """Drop, repeat or move a line."""
    lines = content.splitlines(keepends=True)
    taken = lines.pop(random.randrange(len(lines)))
    lines.insert(random.randint(0, len(lines)), taken * random.choice([0, 0, 1, 2, 30]))
    return b"".join(lines)


def value(content, random):
    """Give a JSON or TOML value another type or size, or nest it deeply."""
    new = json.dumps(random.choice(VALUES))
    if random.random() < 0.15:
        depth = random.choice([150, 400, 900, 20_000])
        new = random.choice(["[" * depth + "]" * depth, "NaN", "-Infinity", '"\\ud800"'])
    try:
        tree = json.loads(content)
    except (ValueError, RecursionError):
        return _substitute(rb'(?<== ).*|"[^"\n]*"', content, new.replace('"a":', "a =").encode(), random)
    holder = parent = [tree]
    key = 0
    while isinstance(child := parent[key], dict | list) and child and random.random() < 0.85:
        parent, key = child, random.choice(list(child) if isinstance(child, dict) else range(len(child)))
    parent[key] = "<new>"
    if parent is not holder and random.random() < 0.15:
        del parent[key]
    return json.dumps(holder[0]).replace('"<new>"', new).encode()


PLAIN = (cut, cut, flip, flip, overwrite, length_field, length_field, length_field, splice, mark, number)
TEXT = (cut, flip, overwrite, splice, mark, mark, number, number, line, line)
TREE = (*TEXT, *[value] * 12)


def _position(content, random):
    """Headers and tables lie at the ends of a file."""
    near = min(random.randrange(random.choice([128, 1024])), len(content) - 1)
    return random.choice([near, len(content) - 1 - near, *[random.randrange(len(content))] * 2])


def _put(content, at, new):
    return (content[:at] + new + content[at + len(new) :])[: len(content)]


def _substitute(pattern, content, new, random):
    if not (found := list(re.finditer(pattern, content))):
        return content + new
    chosen = random.choice(found)
    return content[: chosen.start()] + new + content[chosen.end() :]


# The rest damage what lies inside a container, and make its checksums right again.


def inside_zip(content, random):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(new := io.BytesIO(), "w") as archive:
        chosen = random.choice(old.namelist())
        for name in old.namelist():
            member = old.read(name)
            member = random.choice(PLAIN)(member, random) if name == chosen else member
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
    return new.getvalue()


def inside_matlab(content, random):
    plain = zlib.decompress(content[136:])
    return _matlab_file(content, zlib.compress(random.choice(PLAIN)(plain, random)))


def inside_hex(content, random):
    lines = content.split()
    at = random.randrange(len(lines))
    record = random.choice([flip, length_field])(bytes.fromhex(lines[at][1:-2].decode()), random)
    lines[at] = b":" + (record + bytes([-sum(record) % 256])).hex().encode()
    return b"\n".join(lines)


def matlab_bomb(content, random):
    """Nearly 4 GiB of zeros behind a tag that may admit to them."""
    tag = struct.pack("<2I", 14, random.choice([0, 64, BOMB_MIB << 20]))
    return _matlab_file(content, b"\x78\x9c" + _deflated_zeros(tag))


def zip_bomb(content, random):
    """Nearly 4 GiB of zeros behind a NumPy header that is that long, or has them by columns or as one trace."""
    layout = random.choice(
        [f"True, 'shape': ({BOMB_MIB}, {1 << 20})", f"False, 'shape': ({BOMB_MIB << 20},)"]
    )
    header = f"{{'descr': '|u1', 'fortran_order': {layout}}}".encode()
    header = b"\x93NUMPY\2\0" + struct.pack("<I", random.choice([len(header), BOMB_MIB << 20])) + header
    with zipfile.ZipFile(new := io.BytesIO(), "w") as archive:
        archive.writestr(member := zipfile.ZipInfo("traces.npy"), _deflated_zeros(header))
        member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, len(header) + (BOMB_MIB << 20)
    return new.getvalue()


def elf_bomb(content, random):
    """Make one section a compressed one of nearly 4 GiB."""
    table, size, count = struct.unpack_from("<I10xHH", content, 32)
    entry = table + size * random.randrange(1, count)
    bomb = struct.pack("<3I", 1, BOMB_MIB << 20, 1) + b"\x78\x9c" + _deflated_zeros(b"")
    flags, address = struct.unpack_from("<2I", content, entry + 8)
    return (
        _put(content, entry + 8, struct.pack("<4I", flags | 0x800, address, len(content), len(bomb))) + bomb
    )


REPACKED = (inside_zip, inside_matlab, inside_hex, matlab_bomb, zip_bomb, elf_bomb)


def _matlab_file(content, packed):
    return content[:128] + struct.pack("<2I", 15, len(packed)) + packed


@cache
def _deflated_zeros(start):
    packer = zlib.compressobj(9, wbits=-15)
    head, mebibyte = (
        packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (start, bytes(1 << 20))
    )
    return head + mebibyte * BOMB_MIB + packer.flush()


def mutated(content, mutations, random):
    """Return a damaged copy, and the mutations that made it. Only the first may need a whole file."""
    applied = [random.choice(mutations)]
    content = applied[0](content, random)
    while content and len(content) < 50_000 and random.random() < 0.25:
        if (mutation := random.choice(mutations)) not in REPACKED:
            content = mutation(content, random)
            applied.append(mutation)
    return content, applied
