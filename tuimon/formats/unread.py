"""Kinds of file that hold metrics but that tuimon does not read, so that it can say what they are."""

import re

from tuimon.sources.messages import SQLITE_MARK

FILE_NAMES = (".aim/VERSION",)  # so that the search comes upon such a store

_AS_TEXT = "write its rows as CSV or JSON lines"
_BY_FIRST_BYTES = {
    SQLITE_MARK: "it is a SQLite database, but neither MLflow's nor trackio's",
    b"PAR1": f"it is a Parquet file; {_AS_TEXT}",
    b"ARROW1": f"it is an Arrow file; {_AS_TEXT}",
    b"\x89HDF\r\n": f"it is an HDF5 file; {_AS_TEXT}",
    b"\x93NUMPY": f"it is a NumPy array; {_AS_TEXT}",
    b"PK\3\4": "it is a zip archive, as a PyTorch checkpoint, an .npz file and a spreadsheet are",
    b"\x1f\x8b": "it is compressed with gzip; unpack it",
    b"\x28\xb5\x2f\xfd": "it is compressed with zstd; unpack it",
    b":W&B": "it is a wandb file in a newer format than tuimon knows",
    **{
        bytes([0x80, protocol]): f"it is a pickle, which could run code if it were opened; {_AS_TEXT}"
        for protocol in range(2, 6)
    },
}
_BY_PATH = {
    r"/\.aim/": "it is part of an Aim repository",
    r"/inbox/[0-9a-f]{16}/\d{8}\.jsonl$": (
        "it is one batch in trackio's inbox; set TRACKIO_DIR to a local disk, where trackio writes a database"
    ),
}


def kind_of(name: str, data: bytes) -> str | None:
    """Why the file is not read, if it is of a known kind. Ask once the tools have declined."""
    by_bytes = (why for start, why in _BY_FIRST_BYTES.items() if data.startswith(start))
    by_path = (why for pattern, why in _BY_PATH.items() if re.search(pattern, name))
    return next(by_bytes, None) or next(by_path, None)
