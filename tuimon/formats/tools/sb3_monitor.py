"""The `monitor.csv` of Stable-Baselines3's `Monitor`: a comment in JSON, then a row for each episode."""

import re
from functools import partial
from pathlib import PurePosixPath

from tuimon.formats.dialects.dialect import Dialect, Plan
from tuimon.formats.dialects.naming import split_of_word
from tuimon.formats.items import Facts, Format
from tuimon.formats.parsing.json_objects import try_object
from tuimon.formats.tool import Head, Layout, Precedence, Tool

_OPENING = re.compile(rb'#(?P<note> ?\{.*"t_start".*\})\nr,l,t[,\n]')
_DIALECT = Dialect(step=("timesteps",), time=(), elapsed=("t",), counts_from_zero=False, step_may_reset=False)


def _recognise(head: Head) -> Format | None:
    opening = _OPENING.match(head.text)
    if opening is None:
        return None
    from tuimon.formats.csv.episodes import EpisodeParser

    note = try_object(opening["note"]) or {}
    return Format(TOOL.name, "lines", partial(EpisodeParser, Plan(_DIALECT, step_key=head.step_key), note))


def _label(path: PurePosixPath) -> str:
    """Each environment counts its own steps, so the one in `eval/` is no split of the one in `train/`."""
    return f"{path.parent.name}/{path.stem}" if split_of_word(path.parent.name) else path.stem


TOOL = Tool(
    "sb3-monitor",
    Precedence.LAST_RESORT,
    recognise=_recognise,
    layout=Layout(label=_label),
    totals=lambda config: Facts(total_steps=0, epochs=0),  # a config counts the steps of all environments
)
