"""Calls in a stack or a traceback, as format 1 records them."""

import os
from typing import Any

_LONGEST_NAME = 500
_OWN_FOLDERS = (os.path.dirname(os.__file__), os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
_NOT_THE_USERS = (*(folder + os.sep for folder in _OWN_FOLDERS), "<frozen ", "<eval_with_key>")
_LIBRARY_MARKS = ("/site-packages/", "/dist-packages/", "/torchinductor_")


def is_user_code(file: str) -> bool:
    return not file.startswith(_NOT_THE_USERS) and not any(mark in file for mark in _LIBRARY_MARKS)


def frame_fields(file: str, line: int | None, function: str) -> dict[str, Any]:
    fields = {"file": file[-_LONGEST_NAME:], "line": line or 0, "function": function[:_LONGEST_NAME]}
    return {**fields, "user": is_user_code(file)}
