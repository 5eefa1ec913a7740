"""What the ChipWhisperer library sends, and what NewAE's frame parser answers."""

ACKNOWLEDGED = "03 65 01 02 eb 00"
EXCHANGES = [
    (("v", 0, b""), "02 76 01 02 79 00", f"05 72 01 03 4e 00 {ACKNOWLEDGED}"),
    (("a", 0, b"\0\1\0\xff"), "02 61 02 04 02 01 03 ff c2 00", f"03 72 04 02 01 03 ff 17 00 {ACKNOWLEDGED}"),
    (("a", 1, b"\x11\x22"), "07 61 01 02 11 22 65 00", f"06 72 02 11 22 c1 00 {ACKNOWLEDGED}"),
    (("x", 0, b""), "02 78 01 02 5d 00", "05 65 01 10 42 00"),
    # NewAE's parser follows this answer with two more, as it takes the rest of the request for new frames.
    (("q", 0, bytes(range(1, 7))), "02 71 09 06 01 02 03 04 05 06 d9 00", "05 65 01 01 a6 00"),
]
