"""Whether a run is alive, and why we think so."""

from __future__ import annotations

from tuimon.store.run import Rank, Run, Vitals


def judge(vitals: Vitals, now: float) -> tuple[str, str, bool]:
    if vitals.end_state:
        return vitals.end_state, vitals.error or "end record", True
    if not vitals.connected:
        return "disconnected", "the link is down", True
    if vitals.process_alive is not None:
        return ("running", "process alive", True) if vitals.process_alive else ("dead", "process gone", True)
    if vitals.heartbeat_seen is None:
        return "unknown", "no pid and no heartbeat", True
    if now - vitals.heartbeat_seen > (30 if vitals.heartbeat_moved else 10):
        return "dead", "no heartbeat", True
    return ("running", "heartbeat", True) if vitals.heartbeat_moved else ("unknown", "checking", False)


def rank_state(run: Run, rank: Rank, now: float) -> str:
    return judge(rank.vitals, now)[0]
