import time

from tuimon.sources.tailer.schedule import Schedule


def wait_for(schedule, name):
    while True:
        due = schedule.next_due()
        if schedule.pop_due(due) == name:
            return due - time.monotonic()


def test_looks_come_soon_after_a_change_and_every_second_at_the_latest():
    schedule = Schedule()
    schedule.looked("fresh", 0, keen=False, stray=False)
    assert wait_for(schedule, "fresh") <= 0.1
    schedule.looked("old", 10**6, keen=False, stray=False)
    assert wait_for(schedule, "old") <= 1


def test_a_dataset_is_looked_at_rarely_and_slows_no_log():
    schedule = Schedule()
    for number in range(5000):
        schedule.looked(str(number), 0, keen=False, stray=True)
    schedule.looked("log", 0, keen=False, stray=False)
    assert wait_for(schedule, "log") <= 0.1
    assert wait_for(schedule, "4999") > 50
