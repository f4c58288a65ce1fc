"""The paths that a job prints as it starts, since scripts tend to say where they save."""

from __future__ import annotations

import os
import re
from typing import Sequence

from tuimon.sources.agent.follow.files import opened

_HEAD_BYTES = 32 * 1024
_WORD = re.compile(r"[\w.@+/-]+(?:=[\w.@+/-]+)*")
_MOST_WORDS = 100


def named_paths(outputs: Sequence[str], folder: str) -> list[str]:
    """The real paths of those that exist. A relative one starts from `folder`."""
    words = (word.rstrip(".") for output in outputs for word in _WORD.findall(_head(output)))
    # In `out=runs/lr=0.1`, the first sign is an option's and the second is the path's own.
    forms = (form for word in words for form in (word, word.partition("=")[2]))
    likely = list(dict.fromkeys(form for form in forms if "/" in form and re.search("[A-Za-z]", form)))
    paths = (os.path.join(folder, word) for word in likely[:_MOST_WORDS])
    return sorted({os.path.realpath(path) for path in paths if os.path.exists(path)})


def _head(output: str) -> str:
    try:
        with opened(output) as descriptor:
            return os.fsdecode(os.read(descriptor, _HEAD_BYTES))
    except OSError:
        return ""
