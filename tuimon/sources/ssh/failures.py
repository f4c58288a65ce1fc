"""Why a link ended, in one line."""

import re
from typing import NamedTuple

from tuimon.sources.ssh.program import READ_BY_A_SHELL, TOO_OLD


class LinkFailure(NamedTuple):
    """Why a link ended, and whether to try again."""

    text: str
    lasting: bool = True  # trying again at once would not help
    at_login: bool = False  # trying again often could lock the account


SILENT = LinkFailure("no answer", lasting=False)
GARBLED = LinkFailure("the connection carried something that tuimon did not send", lasting=False)

_NO_SUCH_COMMAND, _SSH_ITSELF_FAILED = 127, 255  # exit statuses
_LONGEST_LINE = 200
_NO_PYTHON = re.compile(r"python3.*(?:not found|no such file)|(?:not found|unknown command).*python3", re.I)
_UNKNOWN_HOST = re.compile(r"Could not resolve hostname|open failed: .*(?:not known|name resolution)")
_REFUSED = re.compile(r"Permission denied \(.*\)|Too many authentication failures")
_AFTERMATH = re.compile(r"(?:Connection closed by|Disconnected from) UNKNOWN|Warning: Permanently added")


def ended(errors: bytes, status: int, *, logged_in: bool) -> LinkFailure:
    """From what ssh and the remote shell wrote on standard error."""
    text = errors.decode(errors="replace")
    ssh_failed = status == _SSH_ITSELF_FAILED or status < 0  # any other status is the remote command's
    if logged_in:
        why = "the connection was lost" if ssh_failed else _last_line(text) or "the reader was ended"
        return LinkFailure(why, lasting=False)
    if _UNKNOWN_HOST.search(text):
        return LinkFailure("unknown host; check the name, and your ssh config")
    if "Host key verification failed" in text:
        return _host_key("has changed" if "HAS CHANGED" in text else "is not known")
    if refusal := _REFUSED.search(text):
        return LinkFailure(f"login refused: {refusal[0]}", at_login=True)
    if TOO_OLD in text:
        return LinkFailure(text[text.index(TOO_OLD) :].splitlines()[0])
    if ssh_failed:
        return LinkFailure(f"cannot connect: {_last_line(text) or 'ssh ended'}", lasting=_is_misuse(text))
    if status == READ_BY_A_SHELL:
        advice = "do that only in interactive sessions"
        return LinkFailure(f"a start-up file there, such as .bashrc, starts another shell; {advice}")
    if status == _NO_SUCH_COMMAND or _NO_PYTHON.search(text):
        return LinkFailure("no python3 there; tuimon needs 3.8 or later on the PATH that ssh gives")
    return LinkFailure(f"python3 did not start: {_last_line(text) or f'exit status {status}'}")


def unanswered(question: bytes) -> LinkFailure:
    text = question.decode(errors="replace")
    if "authenticity of host" in text or "continue connecting" in text:  # it may come line by line
        return _host_key("is not known")
    advice = "start tuimon again in a terminal, or use a key or a ControlMaster"
    return LinkFailure(f'login refused without an answer to "{_last_line(text)}"; {advice}', at_login=True)


def _host_key(trouble: str) -> LinkFailure:
    return LinkFailure(f"its host key {trouble}; run ssh by itself to see to that", at_login=True)


def _is_misuse(text: str) -> bool:
    return bool(re.search(r"^usage: ssh|[Bb]ad (?:configuration|owner)|Can't open user config", text, re.M))


def _last_line(text: str) -> str:
    lines = [line.strip() for line in text.splitlines() if line.strip() and not _AFTERMATH.match(line)]
    return lines[-1].removeprefix("ssh: ")[:_LONGEST_LINE] if lines else ""
