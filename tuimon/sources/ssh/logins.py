"""Puts ssh's questions to the user, one host at a time, before the screen takes the terminal."""

import os
import select
import sys
import termios
import time
import tty
from collections.abc import Sequence

from tuimon.sources.messages import Source
from tuimon.sources.ssh.link import Link
from tuimon.sources.ssh.source import GIVE_UP_SECONDS, SILENT_SECONDS, RemoteSource

_TICK = 0.005
_TELL_SECONDS = 2.0  # then a blank terminal needs explaining


def log_in(sources: Sequence[Source]) -> None:
    """A host's first path goes ahead, so that its others can share a ControlMaster or an accepted key."""
    remote = [source for source in sources if isinstance(source, RemoteSource)]
    first = {source.host: source for source in reversed(remote)}
    links = {source: source.connect() for source in remote if first[source.host] is source}
    _attend(links, others_wait=len(remote) < len(sources))
    others = [source for source in remote if source not in links and links[first[source.host]].logged_in]
    _attend({source: source.connect() for source in others}, others_wait=True)


def _attend(links: dict[RemoteSource, Link], *, others_wait: bool) -> None:
    """A slow host may yet ask something, so it gets longer while nothing else could be shown."""
    began, pending, told = time.monotonic(), list(links), not sys.stderr.isatty()
    live = any(source.live for source in links)  # a single look shows nothing until every host is done
    while pending := [source for source in pending if not links[source].is_settled]:
        others_wait |= any(link.logged_in for link in links.values())
        waited = time.monotonic() - began
        if asking := next((source for source in pending if links[source].is_asking), None):
            _converse(links[asking])
            pending.remove(asking)
        elif waited > (SILENT_SECONDS if live and others_wait else GIVE_UP_SECONDS):
            return
        elif waited > _TELL_SECONDS and not told:
            hosts = dict.fromkeys(str(source.host) for source in pending)
            print(f"tuimon: waiting for {', '.join(hosts)}", file=sys.stderr, flush=True)
            told = True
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
