"""ESPnet's `train.log`: a text log, of which a few kinds of line hold rows."""

import re
from functools import partial
from posixpath import basename

from tuimon.formats.dialects.dialect import Dialect, Plan
from tuimon.formats.items import Format
from tuimon.formats.tool import Head, Layout, Precedence, Tool, dated_label, numbers_in

_DIALECT = Dialect(
    step=("step",),
    step_may_reset=False,
    time=("timestamp",),
    splits_in_keys=False,
    first_epoch=1,
    counts_from_zero=False,
)
_MARK = re.compile(rb"espnet2[./]bin[./]\w*train|INFO: \d+(/\d+epoch started|epoch:train:)")


def _recognise(head: Head) -> Format | None:
    """A shell script that starts the training names it too, but has no log lines."""
    if not (_MARK.search(head.text) and re.search(rb"(?m)^# Started at |\(\w+:\d+\) INFO: ", head.text)):
        return None
    from tuimon.formats.console.espnet import EspnetParser

    return Format(TOOL.name, "lines", partial(EspnetParser, Plan(_DIALECT, step_key=head.step_key)))


def _oldest_first(names: list[str]) -> list[str]:
    """At each start, train.log becomes train.1.log."""
    return sorted(names, key=lambda name: numbers_in(basename(name)), reverse=True)


TOOL = Tool(
    "espnet",
    Precedence.FRAMEWORK,
    recognise=_recognise,
    layout=Layout(label=dated_label, select=_oldest_first),
)
