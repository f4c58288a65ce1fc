"""Seeded damage, for fuzzing."""

ODD_BYTES = [
    *(b"\n", b"\r", b"\0", b",", b";", b'"', b"{", b"}", b"[", b"]", b":", b"-", b"\xff", b"\\ud800", b"\\"),
    *(
        b"NaN",
        b"-Infinity",
        b"1e999",
        b"1e300",
        b"9" * 400,
        b"null",
        b"true",
        b"0",
        b"0.5",
        b"[]",
        b"{}",
        b'""',
    ),
]


def damaged(data, dice):
    data = bytearray(data)
    for _ in range(dice.randint(1, 4)):
        at = dice.randrange(len(data) + 1)
        stop = at + dice.choice([0, 0, 1, 1, 2, 3, 20])
        elsewhere = dice.randrange(len(data) + 1)
        data[at:stop] = dice.choice([*ODD_BYTES, dice.randbytes(1), b"", data[elsewhere : elsewhere + 60]])
    return bytes(data)
