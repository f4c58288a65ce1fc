"""Brings CUDA values to the host without waiting for the GPU, and keeps what follows them in order."""

import sys
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from tuimon.host.signals import pass_on
from tuimon.train.inputs.values import Values, is_on_gpu
from tuimon.train.notices import Notices

_LAST_SECONDS = 10.0


class Transfer:
    """Numbers of which some are still on their way from a GPU."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        torch = sys.modules["torch"]
        groups: dict[tuple[Any, Any], list[int]] = {}
        for place, value in enumerate(values):
            if is_on_gpu(value):
                # By type as well, or stacking would round an integer to bfloat16.
                groups.setdefault((value.device, value.dtype), []).append(place)
        self._values = [0 if is_on_gpu(value) else value for value in values]
        self._copies = []
        for (device, _), places in groups.items():
            # Stacking copies, so that a later change in place cannot reach what was logged.
            stacked = torch.stack([values[place].detach().reshape(()) for place in places])
            host = stacked.to("cpu", non_blocking=True)
            self._copies.append((places, host, torch.cuda.current_stream(device).record_event()))

    def arrive(self, *, wait: bool) -> Values | None:
        for places, host, event in self._copies:
            if wait:
                event.synchronize()
            elif not event.query():
                return None
            for place, value in zip(places, host.tolist(), strict=True):
                self._values[place] = value + 0  # True becomes 1
        return tuple(self._values)


Numbers = Values | Transfer


def start_transfer(values: tuple[Any, ...]) -> Numbers:
    return Transfer(values) if any(map(is_on_gpu, values)) else values


class InFlight:
    """Runs each action once its numbers, and those of all earlier actions, are on the host."""

    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        self.waiting: deque[tuple[Callable[..., None], Numbers, tuple[Any, ...]]] = deque()

    def then(self, action: Callable[..., None], numbers: Numbers, *rest: Any) -> None:
        if type(numbers) is tuple and not self.waiting:
            action(numbers, *rest)
        else:
            self.waiting.append((action, numbers, rest))
            self.collect(wait=False)

    def collect(self, *, wait: bool) -> None:
        while self.waiting:
            action, numbers, rest = self.waiting[0]
            try:
                arrived = numbers.arrive(wait=wait) if isinstance(numbers, Transfer) else numbers
            except RuntimeError as error:  # the script's own next CUDA call will raise it
                pass_on(error)
                self._drop_first()
                continue
            if arrived is None:
                return
            self.waiting.popleft()
            action(arrived, *rest)

    def wait_a_while(self) -> None:
        """Collect everything, unless the GPU seems to hang."""
        deadline = time.monotonic() + _LAST_SECONDS
        self.collect(wait=False)
        while self.waiting and time.monotonic() < deadline:
            time.sleep(0.001)
            self.collect(wait=False)

    def finish(self) -> None:
        """Collect what comes soon and drop the rest, since a GPU that hangs may be why the run ends."""
        self.wait_a_while()
        while self.waiting:
            self._drop_first()
            self.collect(wait=False)

    def keep_for_ever(self) -> None:
        """Leak what waits. CUDA aborts a forked child that frees a pinned tensor or event, even at exit."""
        if self.waiting:
            import ctypes

            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self.waiting))

    def _drop_first(self) -> None:
        self.waiting.popleft()
        self._notices.once("gpu", "the GPU did not deliver the last logged values; they are left out")
