"""From a PATH argument to its source."""

import os
import re
import shlex
from collections.abc import Callable, Sequence

from tuimon.sources.local import LocalHost, LocalSource
from tuimon.sources.messages import JOBS_PATH, Source

# As scp reads it: a colon before any slash ends the host, and brackets hold an IPv6 address.
_REMOTE = re.compile(
    r"(?P<user>[^/:]*@)?(?:\[(?P<address>[^/\]]*)\]|(?P<host>[^/:]+)):(?P<path>.*)", re.DOTALL
)
# ssh hands both names to a shell when it runs a ProxyCommand.
_NAME = re.compile(r"\w[\w.:%+@=-]*")
_URL = re.compile(r"(?:ssh|sftp|scp|rsync|https?|file|s3|gs|az|hdfs)://")


class UsageError(Exception):
    """The argument cannot be used; the text says why."""


def split_remote(path: str) -> tuple[str, str] | None:
    """The ssh destination and the path there, or None for a local path."""
    match = _REMOTE.fullmatch(path)
    if not match or os.path.lexists(path):
        return None
    if _URL.match(path):
        raise UsageError(f"{path}: URLs cannot be read; give a path, or [user@]host:path")
    user, host = match["user"] or "", match["host"] or match["address"]
    if user.startswith("-") or host.startswith("-"):
        raise UsageError(f"{path}: a host or user cannot start with '-'")
    if not _NAME.fullmatch(host) or (user and not _NAME.fullmatch(user[:-1])):
        raise UsageError(
            f"{path}: {user + host!r} is no host name; write ./ before a local path with a colon"
        )
    return user + host, match["path"] or "."


def open_source(
    path: str,
    wake: Callable[[], None],
    *,
    ssh: str | None = None,
    live: bool = True,
    file_names: Sequence[str] = (),
    local_host: LocalHost | None = None,
) -> Source:
    """`wake` may be called from any thread. `live=False` is for one look: no events and no reconnecting.

    `file_names` are the patterns of the tools' files, as `agent.search.names.FilePatterns` takes them.
    """
    if not path or "\0" in path:
        raise UsageError(f"{path!r} is no path")
    if remote := split_remote(path):
        from tuimon.sources.ssh.source import RemoteSource

        shown = path.removesuffix(f":{JOBS_PATH}")
        return RemoteSource(shown, *remote, file_names, _ssh_words(ssh), wake, live=live)
    return LocalSource(path, file_names, wake, local_host or LocalHost(), live=live)


def wait_for_logins(sources: Sequence[Source]) -> None:
    """Let each ssh ask its questions on the terminal. Returns when all are in, have failed, or are slow."""
    if any(source.host for source in sources):
        from tuimon.sources.ssh.logins import log_in

        log_in(sources)


def _ssh_words(ssh: str | None) -> list[str]:
    try:
        return [os.path.expanduser(word) for word in shlex.split(ssh or "")] or ["ssh"]
    except ValueError as error:
        raise UsageError(f"the ssh command {ssh!r} cannot be read: {str(error).lower()}") from None
