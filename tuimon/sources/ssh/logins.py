"""Puts ssh's questions to the user, one host at a time, before the screen takes the terminal."""

from __future__ import annotations

import os
import select
import termios
import time
import tty
from collections.abc import Sequence

from tuimon.sources.messages import Source
from tuimon.sources.ssh.link import Link
from tuimon.sources.ssh.source import SILENT_SECONDS, RemoteSource

_TICK = 0.005


def log_in(sources: Sequence[Source]) -> None:
    """A host's first path goes ahead, so that its others can share a ControlMaster or an accepted key."""
    remote = [source for source in sources if isinstance(source, RemoteSource)]
    first = {source.host: source for source in reversed(remote)}
    links = {source.host: source.connect() for source in remote if first[source.host] is source}
    _attend(list(links.values()))
    others = [source for source in remote if first[source.host] is not source]
    _attend([source.connect() for source in others if links[source.host].logged_in])


def _attend(links: list[Link]) -> None:
    deadline = time.monotonic() + SILENT_SECONDS
    while links := [link for link in links if not link.is_settled]:
        if asking := next((link for link in links if link.is_asking), None):
            _converse(asking)
            links.remove(asking)
        elif time.monotonic() > deadline:
            return
        else:
            time.sleep(_TICK)


def _converse(link: Link) -> None:
    """Join the user's terminal to the link's own, which does the echoing, until the login is over."""
    try:
        terminal = os.open("/dev/tty", os.O_RDWR)
    except OSError:
        return  # the source tells of the unanswered question
    modes = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal)
        while True:
            over = link.is_settled
            while link.unshown:
                os.write(terminal, link.unshown.popleft())
            if over:
                return
            if select.select([terminal], [], [], _TICK)[0]:
                link.type(os.read(terminal, 1024))
    finally:
        termios.tcsetattr(terminal, termios.TCSADRAIN, modes)
        os.close(terminal)
