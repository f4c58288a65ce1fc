"""A script's own history in one JSON file, such as `json.dump(history.history)` after Keras's `fit`."""

import re
from functools import partial

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.items import Format
from tuimon.formats.parsing.lines import whole_file
from tuimon.formats.tool import Head, Precedence, Tool

_MAY_HOLD_A_LIST = re.compile(rb'\[|\{\s*"[01]"')


def _recognise(head: Head) -> Format | None:
    if head.path.suffix != ".json" or not _MAY_HOLD_A_LIST.search(head.text):
        return None
    from tuimon.formats.trackers import history

    if not history.holds_history(head.text, head.path.stem, is_cut=head.is_cut):
        return None
    return whole_file(TOOL.name, partial(history.read, head.plan(Dialect()), head.path.stem))


TOOL = Tool("history", Precedence.STORE, recognise=_recognise, fallback=True)
