"""YAML settings as plain data. Tags such as `!!python/object` are read past, and never acted on."""

import yaml

from tuimon.formats.config.literals import typed
from tuimon.formats.parsing import values
from tuimon.formats.parsing.limits import MAX_NESTING
from tuimon.formats.parsing.rows import Fields

_Loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader


def load(data: bytes) -> Fields | None:
    try:
        found = None if _too_deep(data) else values.settings(yaml.load(data, _Loader))
    except (yaml.YAMLError, ValueError):
        return None
    return None if found is None else values.mapping(typed(found))


def _too_deep(data: bytes) -> bool:
    """Asked first, because libyaml's loader would overflow the C stack."""
    depth = 0
    for event in yaml.parse(data, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_NESTING:
            return True
    return False
