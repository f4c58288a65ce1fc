"""Numbers, steps and durations as people read them."""

import math
from collections.abc import Iterator

from tuimon.text import two_units

UNITS = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
_LEAST_IN_UNITS = 10_000
_SIZE_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")


def number(value: float, width: int = 8) -> str:
    """Four significant digits where they fit: 0.4132, 1.208, 412.5, 1.2e-04, and 412 for a whole number."""
    for text in _spellings(float(value)):
        if len(text) <= width:
            return text
    return "#" * width


def _spellings(value: float) -> Iterator[str]:
    """From the most exact to the shortest."""
    if not math.isfinite(value):
        yield "NaN" if math.isnan(value) else str(value)
        return
    if value.is_integer() and abs(value) < 1e15:
        yield str(int(value))
    # The exponent after rounding, so that 9.9996 counts as 10.00.
    exponent = int(f"{value:.3e}".partition("e")[2])
    if -3 <= exponent < 7:
        for digits in (4, 3, 2):
            yield f"{value:.{max(digits - 1 - exponent, 0)}f}"
    spellings = [f"{value:.{decimals}e}".partition("e") for decimals in (3, 2, 1, 0)]
    for mantissa, _, power in spellings:
        yield f"{mantissa.rstrip('0').rstrip('.')}e{power}"
    mantissa, _, power = spellings[-1]
    yield f"{mantissa}e{int(power)}"


def amount(count: float) -> str:
    """A count such as that of tokens: 9,500, 46.57k, 4.657M, 1.2B."""
    rounded = float(f"{count:.4g}")
    if not _LEAST_IN_UNITS <= rounded < 1e15:
        return step(count) if abs(count) < _LEAST_IN_UNITS and count % 1 == 0 else number(count)
    return in_units(rounded)


def in_units(value: float) -> str:
    """20k or 5B; nothing for a value that no letter suits."""
    value = float(f"{value:.12g}")
    return next((f"{value / unit:g}{letter}" for unit, letter in UNITS if unit <= value < unit * 1000), "")


def duration(seconds: float) -> str:
    """The two largest units: 42s, 3m 05s, 1h 12m, 2d 3h."""
    if not math.isfinite(seconds):
        return "?"
    whole = round(max(seconds, 0))
    days = whole // 86_400
    return f"{number(round(days / 365.25), 6)}y" if days >= 1000 else two_units(whole)


def interval(seconds: float) -> str:
    """A duration that may be as short as one step: 12 ms, 1.62 s, 3m 05s."""
    if 0 <= seconds < 0.9995:
        return f"{seconds * 1000:.3g} ms"
    return f"{seconds:.3g} s" if 0 <= seconds < 60 else duration(seconds)


def size(count: float) -> str:
    """Bytes: 512 MiB, 3.2 GiB."""
    if not math.isfinite(count):
        return "n/a"
    power = min(int(math.log(max(count, 1), 1024)), len(_SIZE_UNITS) - 1)
    scaled = count / 1024**power
    return f"{scaled:.{int(power > 0 and scaled < 9.95)}f} {_SIZE_UNITS[power]}"


def size_rate(per_second: float) -> str:
    """40 MiB a minute, or 12 MiB an hour."""
    return (
        f"{size(per_second * 60)} a minute"
        if per_second * 60 >= 1024**2
        else f"{size(per_second * 3600)} an hour"
    )


def step(step: float) -> str:
    """21,407. A step that is a fraction, as an epoch can be, keeps two decimals."""
    if not abs(step) < 1e18:
        return number(step)
    return f"{int(step):,}" if step == int(step) else f"{step:,.2f}"
