"""An sshd that shares a cluster's files and commands, but sees none of the processes of its jobs."""

import shlex
import sys

from tests.sources.sshd import Host, find_python

_ELSEWHERE = """
import os
own, listdir = os.uname(), os.listdir
os.uname = lambda: os.uname_result((own[0], "login1", *own[2:]))
os.listdir = lambda path: [] if path == "/proc" else listdir(path)
"""


def login_node(folder, commands):
    """`commands` is the folder that holds SLURM's."""
    host = Host(folder)
    host.rc.write_text(f"PATH=$PATH:{commands}\n")
    host.use_python(None)
    python, start = find_python("3.8") or sys.executable, folder / "bin" / "python3"
    # The agent's program is the last of five arguments.
    start.write_text(f'#!/bin/sh\nexec {python} "$1" "$2" "$3" "$4" {shlex.quote(_ELSEWHERE)}"$5"\n')
    start.chmod(0o755)
    return host
