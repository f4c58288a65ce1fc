"""File events, which only ever make a look come sooner."""

import os
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

# Opening and closing are left out, since our own reads would raise them.
_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileModifiedEvent,
    events.FileCreatedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
]


def watch_folders(folder_sets: SimpleQueue[set[str] | None], changed: Callable[[str], None]) -> None:
    """Keep watch on each set of folders in turn, until None comes.

    No watch is recursive: that would walk every dataset below, and use up the user's inotify watches.
    """

    class Handler(events.FileSystemEventHandler):
        def dispatch(self, event: events.FileSystemEvent) -> None:
            changed(os.fsdecode(event.dest_path or event.src_path))

    observer = Observer()
    observer.start()
    watches: dict[str, ObservedWatch] = {}
    while (folders := folder_sets.get()) is not None:
        for folder in watches.keys() - folders:
            with suppress(OSError):
                observer.unschedule(watches.pop(folder))
        for folder in folders - watches.keys():
            with suppress(OSError):  # the folder has gone, or inotify's limits are used up
                watches[folder] = observer.schedule(Handler(), folder, event_filter=_KINDS)
    observer.stop()
