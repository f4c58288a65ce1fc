import subprocess
import sys

# In a process of its own, since pytest replaces the filters of warnings.
SCRIPT = r"""
from google.protobuf.message import DecodeError
from tuimon.formats.parsing.protobuf import message_classes, parse

[Step] = message_classes("steps", {"Step": {1: "int64 step"}}).values()
print(parse(Step, b"\x08\x07").step)
try:
    parse(Step, b"\x08\x07\x0c\x08\x09")
except DecodeError:
    print("refused")
"""


def test_a_stray_end_of_a_group_is_damage_and_prints_no_warning():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["7", "refused"], "")
