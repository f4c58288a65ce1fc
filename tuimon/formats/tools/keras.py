"""The file of Keras's CSVLogger: the epoch, and then the metrics in alphabetical order."""

from tuimon.formats.dialects.dialect import Dialect
from tuimon.formats.tool import Precedence, Tool


def _fits_header(header: list[str], folder: str) -> bool:
    has_step = not set(header).isdisjoint((*Dialect.step, *Dialect.spare_step))
    return header[:1] == ["epoch"] and "loss" in header and header[1:] == sorted(header[1:]) and not has_step


TOOL = Tool("keras", Precedence.TABLE, written_as=("csv",), fits_header=_fits_header)
