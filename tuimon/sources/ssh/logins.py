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
from tuimon.sources.ssh.source import GIVE_UP_SECONDS, SILENT_SECONDS, RemoteSource

_TICK = 0.005


def log_in(sources: Sequence[Source]) -> None:
    """A host's first path goes ahead, so that its others can share a ControlMaster or an accepted key."""
    remote = [source for source in sources if isinstance(source, RemoteSource)]
    first = {source.host: source for source in reversed(remote)}
    links = {source.host: source.connect() for source in remote if first[source.host] is source}
    _attend(list(links.values()), others_wait=len(remote) < len(sources))
    others = [source for source in remote if first[source.host] is not source]
    _attend([source.connect() for source in others if links[source.host].logged_in], others_wait=True)


def _attend(links: list[Link], *, others_wait: bool) -> None:
    """A slow host may yet ask something, so it gets longer while there is nothing else to show."""
    began, pending = time.monotonic(), links
    while pending := [link for link in pending if not link.is_settled]:
        others_wait |= any(link.logged_in for link in links)
        if asking := next((link for link in pending if link.is_asking), None):
            _converse(asking)
            pending.remove(asking)
        elif time.monotonic() > began + (SILENT_SECONDS if others_wait else GIVE_UP_SECONDS):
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
