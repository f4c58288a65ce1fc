import time

from tuimon.sources.agent.schedule import Schedule


def wait_for(schedule, name):
    while True:
        due = schedule.next_due()
        if schedule.pop_due(due) == name:
            return due - time.monotonic()


def test_looks_come_soon_after_a_change_and_every_second_at_the_latest():
    schedule = Schedule()
    schedule.looked("fresh", 0, urgent=False, stray=False)
    assert wait_for(schedule, "fresh") <= 0.1
    schedule.looked("old", 10**6, urgent=False, stray=False)
    assert wait_for(schedule, "old") <= 1


def test_a_dataset_is_looked_at_rarely_and_slows_no_log():
    schedule = Schedule()
    for number in range(5000):
        schedule.looked(str(number), 0, urgent=False, stray=True)
    schedule.looked("log", 0, urgent=False, stray=False)
    assert wait_for(schedule, "log") <= 0.1
    assert wait_for(schedule, "4999") > 50


def crowd(names):
    schedule = Schedule()
    for name in (*range(names), "quiet"):
        schedule.looked(str(name), 10**6, urgent=False, stray=False)
    return schedule


def test_a_quiet_file_among_500_runs_is_looked_at_within_twenty_seconds():
    assert wait_for(crowd(2490), "quiet") <= 20


def test_a_file_is_looked_at_every_second_or_so_once_its_neighbour_has_changed():
    schedule = crowd(10_000)
    schedule.looked("busy", 0, urgent=False, stray=False)
    schedule.expect("quiet", after="busy")
    assert wait_for(schedule, "quiet") <= 2
    schedule.looked("quiet", None, urgent=False, stray=False)
    assert wait_for(schedule, "quiet") <= 5


def test_an_old_neighbour_hurries_nothing():
    schedule = crowd(10_000)
    schedule.looked("old", 10**5, urgent=False, stray=False)
    schedule.expect("quiet", after="old")
    assert wait_for(schedule, "quiet") > 30
