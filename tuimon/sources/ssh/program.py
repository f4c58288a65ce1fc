"""What runs on the remote host, and the ssh command that starts it."""

import os
import zlib
from functools import cache
from pathlib import Path

TOO_OLD = "tuimon needs Python 3.8 or later"
READ_BY_A_SHELL = 97  # an exit status

_PACKAGE = Path(__file__).parents[2]
_SENT = ("schema.py", "model/problem.py", "host/[!_]*.py", "sources/messages.py", "sources/agent/**/[!_]*.py")

# Any Python 3 must get as far as the version check.
_START = """
import sys
if sys.version_info < (3, 8):
    sys.exit({too_old!r} + ", but python3 there is %d.%d" % sys.version_info[:2])
from importlib.machinery import ModuleSpec

class Importer:
    sources = {sources!r}

    def find_spec(self, name, path, target=None):
        return ModuleSpec(name, self, is_package=True) if name.split(".")[0] == "tuimon" else None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        exec(compile(self.sources.get(module.__name__, ""), module.__name__, "exec"), vars(module))

sys.meta_path.insert(0, Importer())
from tuimon.sources.agent.server import Server
Server(sys.stdin.buffer).run()
"""

# Goes ahead of the program, up to a blank line. A start-up file may `exec` another shell, which would
# take the program's bytes for commands, or may `read` an answer or two.
_GUARD = (b"exit %d\n" % READ_BY_A_SHELL) * 8 + b"\n"

# What a host's entry in ~/.ssh/config may set up for a shell, and a file reader has no use for.
_NO_SHELL = ("RemoteCommand=none", "ClearAllForwardings=yes", "PermitLocalCommand=no")


def opening() -> bytes:
    """The first bytes for the remote side's standard input."""
    return _GUARD + _program()


@cache
def _program() -> bytes:
    sources = {
        ".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts): path.read_text(encoding="utf-8")
        for pattern in _SENT
        for path in sorted(_PACKAGE.glob(pattern))
    }
    return zlib.compress(_START.format(too_old=TOO_OLD, sources=sources).encode())


def command(ssh: list[str], host: str, *, shared: bool) -> list[str]:
    """The remote shell sees only fixed text, which sh, csh and fish read alike; the path goes in a packet.

    Without `shared`, a ControlMaster's connection is not used. Any program but ssh gets no options.
    """
    settings = _NO_SHELL if shared else (*_NO_SHELL, "ControlPath=none")
    options = ["-T", "-x", *(word for setting in settings for word in ("-o", setting))]
    start = "import sys,zlib;i=sys.stdin.buffer;all(map(bytes.strip,i));"
    start += f"exec(zlib.decompress(i.read({len(_program())})))"
    # -I and -S keep the user's own modules out, and -B writes no bytecode.
    python = f"python3 -ISB -X utf8 -c '{start}'"
    return [*ssh, *(options if os.path.basename(ssh[0]) == "ssh" else ()), host, python]
