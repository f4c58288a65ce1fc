"""Names for the files that a key saves."""

import re
import time
from itertools import count
from pathlib import Path


def free_file(stem: str, suffix: str) -> Path:
    """`tuimon-STEM-DATE-TIME` in the current folder, with a number after it if that is taken."""
    name = re.sub(r"[^\w.-]+", "-", f"tuimon-{stem[-50:]}-{time.strftime('%Y%m%d-%H%M%S')}")
    files = (Path(f"{name}-{number}{suffix}" if number > 1 else name + suffix) for number in count(1))
    return next(file for file in files if not file.exists())
