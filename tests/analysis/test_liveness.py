from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulated import START, live_run
from tuimon.analysis.health.assessment import Assessor
from tuimon.analysis.health.liveness import rank_state
from tuimon.model.ending import Ending
from tuimon.model.run import Pass, Rank, Run, Vitals
from tuimon.model.state import State
from tuimon.report.status.fields import status_json

NOW = START + 1e6


def run_with(silent=0, pauses=(), pace=1.0, rows=500, curves=None, fields=None, **signs):
    """Its last row was written `silent` seconds before NOW."""
    took = np.full(rows, pace)
    for row, seconds in pauses:
        took[row] += seconds
    vitals = Vitals(**{"last_step_at": NOW - silent, "last_activity_at": NOW - silent} | signs)
    clock = np.arange(1.0, rows + 1), START + took.cumsum()
    return live_run([clock], curves or {}, vitals=vitals, **(fields or {}))


def look(run, now=NOW):
    return Assessor().assess(run, now)


def test_an_end_record_decides_and_gives_its_error():
    found = look(
        run_with(ending=Ending(State.FAILED, error="ValueError: boom"), process_alive=True, connected=False)
    )
    assert (found.state, found.reason) == ("failed", "ValueError: boom")


def test_a_process_that_is_gone_is_dead_at_once_whatever_its_heartbeat():
    found = look(run_with(600, process_alive=False, heartbeat_seen=NOW, heartbeat_moved=True))
    assert (found.state, found.settled) == ("dead", True)
    assert found.reason == "no end record; process gone; last step 10m 00s ago"


def test_a_link_that_is_down_is_never_a_death():
    run = run_with(9000, connected=False, heartbeat_seen=NOW - 9000, heartbeat_moved=True)
    assert look(run).state == "disconnected"


@pytest.mark.parametrize(
    ("moved", "age", "still", "state", "settled"),
    [
        (True, 0, 29, "running", True),
        (True, 0, 31, "dead", True),
        (False, 1, 9, "unknown", False),
        (False, 1, 11, "dead", True),
        (False, 3600, 2, "unknown", False),
        (False, 3600, 4, "dead", True),
        (True, 3600, 4, "running", True),
    ],
)
def test_on_another_host_only_our_own_watching_of_the_heartbeat_counts(moved, age, still, state, settled):
    found = look(run_with(still, heartbeat_seen=NOW - still, heartbeat_moved=moved, heartbeat_age=age))
    assert (found.state, found.settled) == (state, settled)


def test_rows_that_keep_coming_outweigh_a_still_heartbeat():
    assert look(run_with(5, heartbeat_seen=NOW - 500, heartbeat_moved=True)).state == "running"


@pytest.mark.parametrize("connected", [True, False], ids=["the viewer was suspended", "the link was down"])
def test_after_a_break_in_watching_the_heartbeat_gets_time_to_arrive(connected):
    run, assessor = run_with(heartbeat_seen=NOW, heartbeat_moved=True), Assessor()
    before = replace(run, vitals=replace(run.vitals, connected=connected))
    assessor.assess(before, NOW if connected else NOW + 999)
    looks = [assessor.assess(run, NOW + later) for later in (1000, 1002, 1006, 1007)]
    assert [(found.state, found.settled) for found in looks] == 2 * [("unknown", False)] + 2 * [
        ("dead", True)
    ]


@pytest.mark.parametrize(
    ("history", "patient_for", "stalled_after"),
    [
        pytest.param({}, 59, 61, id="at least a minute"),
        pytest.param({"pace": 600.0}, 1700, 1900, id="a row an epoch"),
        pytest.param({"pauses": [(1, 900)]}, 59, 61, id="compiling is no usual pause"),
        pytest.param({"pauses": [(100, 300), (200, 300)]}, 800, 1000, id="checkpoints"),
        pytest.param({"pauses": [(100, 7200)]}, 1700, 1900, id="one outage"),
        pytest.param(
            {"pauses": [(100, 7200)], "curves": {"val/loss": ([100], [1])}}, 9000, 22_000, id="one validation"
        ),
        pytest.param({"rows": 1}, 500, 700, id="only one row"),
        pytest.param({"fields": {"format": "console"}}, 299, 301, id="another tool, which tracks no pass"),
        pytest.param({"fields": {"format": "csv"}, "flush_seconds": 240}, 299, 301, id="and flushes late"),
    ],
)
def test_a_stall_is_silence_far_longer_than_the_usual_pauses(history, patient_for, stalled_after):
    patient, stalled = (
        look(run_with(silent, process_alive=True, **history)) for silent in (patient_for, stalled_after)
    )
    assert (patient.state, patient.alerts) == ("running", ())
    assert (stalled.state, [alert.kind for alert in stalled.alerts]) == ("stalled", ["stalled"])


def test_a_stall_names_its_step_and_keeps_its_id():
    run, assessor = run_with(600, process_alive=True), Assessor()
    first, later = (assessor.assess(run, now).alerts[0] for now in (NOW, NOW + 5))
    assert first.message == "stalled at step 500: the process is alive, but no step for 10m 00s"
    assert first.id == later.id


def test_a_pass_that_advances_is_no_stall():
    assert look(run_with(5000, process_alive=True, last_activity_at=NOW - 1)).state == "running"


def test_a_first_look_waits_to_see_whether_an_evaluation_advances():
    run = run_with(5000, process_alive=True, fields={"passes": (Pass("val", 0, 10, 99),)})
    assessor = Assessor()
    looks = [assessor.assess(run, now) for now in (NOW, NOW + 6)]
    assert [(found.state, found.settled) for found in looks] == [("running", False), ("stalled", True)]


def test_a_log_that_is_half_read_is_not_called_stalled():
    assert look(run_with(5000, process_alive=True, fields={"loaded": 0.5})).state == "running"


@pytest.mark.parametrize(
    ("silent", "total", "state"),
    [
        (5, None, "running"),
        (5, 400, "running"),
        (5, 500, "finished"),
        (9e5, 400, "finished"),
        (9e5, 900, "unknown"),
    ],
)
def test_a_log_with_neither_pid_nor_heartbeat_is_never_dead(silent, total, state):
    assert look(run_with(silent, fields={"total_steps": total})).state == state


def test_such_a_log_is_finished_when_no_further_row_was_due():
    step = np.arange(50.0, 1001, 50)
    run = live_run([(step, START + step)], {}, vitals=Vitals(last_step_at=START, last_activity_at=START))
    assert [look(replace(run, total_steps=total)).state for total in (1030, 1050)] == ["finished", "unknown"]


def test_an_empty_run_is_unknown():
    found = look(Run("a", "a"))
    assert (found.state, found.settled, found.alerts) == ("unknown", True, ())


@pytest.mark.parametrize(("alive", "state"), [(True, "stalled"), (False, "dead")])
def test_a_silent_rank_has_its_own_state_and_an_alert(alive, state):
    run = run_with(process_alive=True)
    silent = Rank(1, "gpu7", 300, run_with(200, process_alive=alive).vitals, {}, None)
    run = replace(
        run,
        ranks=(
            Rank(0, "gpu6", 500, run.vitals, {}, None),
            silent,
            Rank(2, "gpu8", 500, run.vitals, {}, None),
        ),
    )
    assert [rank_state(run, rank, NOW) for rank in run.ranks] == ["running", state, "running"]
    assert [alert.message for alert in look(run).alerts] == [
        f"rank 1 on gpu7 is {state} at step 300: others are at 500"
    ]


def test_a_rank_that_only_an_earlier_launch_had_is_no_straggler():
    run = run_with(process_alive=True)
    new = run.attempts[0]
    old = replace(new, step=new.step[:300], time=new.time[:300] - 9000)
    ranks = Rank(0, None, 500, run.vitals, {}, new), Rank(1, None, 300, Vitals(process_alive=False), {}, old)
    assert look(replace(run, attempts=(old, replace(new, number=2)), ranks=ranks)).alerts == ()


AT_TOTAL = {"total_steps": 500}
FULL = "No space left on device"
ALIVE = [{"process_alive": True}, {"heartbeat_seen": NOW, "heartbeat_moved": True}]


@pytest.mark.parametrize("alive", ALIVE)
def test_a_run_at_its_total_is_running_while_it_may_be_saving(alive):
    assert look(run_with(59, fields=AT_TOTAL, **alive)).state == "running"


@pytest.mark.parametrize("alive", ALIVE)
@pytest.mark.parametrize("total", [500, 499])
def test_a_run_that_idles_at_its_total_is_finished(alive, total):
    found = look(run_with(61, fields={"total_steps": total}, **alive))
    assert (found.state, found.alerts) == ("finished", ())
    assert found.reason.startswith("reached its total; no end record")


def test_a_run_one_step_short_of_its_total_is_stalled():
    assert look(run_with(61, process_alive=True, fields={"total_steps": 501})).state == "stalled"


def test_a_last_evaluation_that_stands_still_is_not_finished():
    run = run_with(5000, process_alive=True, fields=AT_TOTAL | {"passes": (Pass("test", 0, 10, 99),)})
    assessor = Assessor()
    looks = [assessor.assess(run, NOW + later) for later in (0, 6, 7)]
    assert [(found.state, found.alerts) for found in looks] == [("running", ()), *2 * [("unknown", ())]]


def test_a_last_evaluation_that_stops_while_we_watch_stays_unknown():
    run = run_with(59, process_alive=True, fields=AT_TOTAL | {"passes": (Pass("test", 0, 10, 99),)})
    assessor = Assessor()
    assert [assessor.assess(run, NOW + later).state for later in (0, 2, 3)] == [
        "running",
        "unknown",
        "unknown",
    ]


def test_a_rank_short_of_the_total_is_stalled_though_the_run_reached_it():
    run = run_with(200, process_alive=True, fields=AT_TOTAL)
    ranks = [Rank(number, None, step, run.vitals, {}, None) for number, step in enumerate((500, 300))]
    assert [rank_state(run, rank, NOW) for rank in ranks] == ["finished", "stalled"]


@pytest.mark.parametrize("alive", ALIVE)
def test_a_run_whose_rows_wait_for_room_is_running(alive):
    found = look(run_with(5000, last_activity_at=NOW - 1, write_error=FULL, **alive))
    assert (found.state, found.alerts) == ("running", ())


def test_a_full_disk_is_named_in_the_reason_and_the_warnings():
    run = run_with(process_alive=True, write_error=FULL)
    [status] = status_json([run], [look(run)])["runs"]
    assert status["reason"] == f"process alive; cannot write: {FULL}"
    assert FULL in status["warnings"][0]


def test_a_first_look_waits_to_see_whether_a_run_on_a_full_disk_advances():
    found = look(run_with(5000, process_alive=True, write_error=FULL))
    assert (found.state, found.settled) == ("running", False)


@pytest.mark.parametrize(("process_alive", "state"), [(None, "unknown"), (False, "dead")])
def test_on_a_full_disk_only_the_pid_can_tell_a_death(process_alive, state):
    run = run_with(500, heartbeat_seen=NOW - 500, write_error=FULL, process_alive=process_alive)
    assert look(run).state == state
