"""The files that a key saves."""

import re
import time
from contextlib import suppress
from pathlib import Path

_LONGEST_STEM = 36  # so that the footer of 80 columns can name the file


def save_new(stem: str, suffix: str, content: bytes) -> Path:
    """As `tuimon-STEM-DATE-TIME` in the current folder, with a number after it if that is taken."""
    name = re.sub(r"[^\w.-]+", "-", f"tuimon-{stem[-_LONGEST_STEM:]}-{time.strftime('%Y%m%d-%H%M%S')}")
    file, number = Path(name + suffix), 1
    while True:
        with suppress(FileExistsError), file.open("xb") as out:
            out.write(content)
            return file
        number += 1
        file = Path(f"{name}-{number}{suffix}")
