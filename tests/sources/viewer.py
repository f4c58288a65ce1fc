"""A stand-in for the loader, which holds a source to the contract in messages.py."""

import os
import threading
import time
from itertools import count

from tuimon.sources import messages as m
from tuimon.sources.paths import open_source, wait_for_logins


def framing_of(name):
    return "records" if "tfevents" in name else "whole" if name.endswith((".json", ".yaml")) else "lines"


def rows(start, stop):
    return b"".join(
        b'{"step":%d,"loss":%.12f}\n' % (step, step * 0.6180339887 % 1) for step in range(start, stop)
    )


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


class Viewer:
    def __init__(self, path, *, follow=True, preview=False, login=True, **options):
        self.woken = threading.Event()
        self.source = open_source(str(path), self.woken.set, **options)
        if login:
            wait_for_logins([self.source])
        self.follow, self.preview = follow, preview
        self.messages, self.heads, self.data, self.problems = [], {}, {}, {}
        self._tickets = count(1)

    def of(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    def answers(self, probe):
        return [answer.value for answer in self.of(m.ProbeAnswer) if answer.probe == probe]

    def content(self, path):
        return self.data.get(str(path))

    def found(self, root):
        return sorted(os.path.relpath(name, root) for name in self.heads)

    def problem(self, kind):
        return " | ".join(text for (_, each), text in self.problems.items() if each == kind)

    def step(self):
        messages = self.source.poll()
        for message in messages:
            self._take(message)
        return messages

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"gave up; problems: {self.problems}"
            self.woken.clear()
            if not self.step():
                self.woken.wait(min(self.source.rest(), 0.2))
        return self

    def sync(self):
        while True:
            announced, synced = len(self.of(m.Found)), m.Synced(next(self._tickets))
            self.source.send(m.Sync(synced.ticket))
            self.until(lambda synced=synced: synced in self.of(m.Synced))
            if len(self.of(m.Found)) == announced:
                return self

    def fetch(self, name, inside, ranges=()):
        before = len(self.of(m.Fetched))
        self.source.send(m.Fetch(next(self._tickets), str(name), str(inside), list(ranges)))
        return self.until(lambda: len(self.of(m.Fetched)) > before).of(m.Fetched)[-1]

    def has(self, path):
        """Waits, with no Sync, until what was received is what the file holds."""
        expected = path.read_bytes()
        return self.until(lambda: self.content(path) == expected)

    def _take(self, message):
        self.messages.append(message)
        if isinstance(message, m.Found):
            assert not self.data.get(message.name), "a followed file was announced again"
            self.heads[message.name] = message.data
            if self.follow:
                self.data[message.name] = None
                self.source.send(m.Follow(message.name, framing_of(message.name), self.preview))
        elif isinstance(message, m.Gone):
            del self.heads[message.name]
            self.data.pop(message.name, None)
        elif isinstance(message, m.Chunk):
            if self.data[message.name] is None or framing_of(message.name) == "whole":
                self.data[message.name] = bytearray()
            self.data[message.name] += message.data
        elif isinstance(message, m.Problem):
            self.problems.pop((message.name, message.kind), None)
            if message.text:
                self.problems[message.name, message.kind] = message.text
