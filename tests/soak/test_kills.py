from tests.soak.kills import soak


def test_a_kill_loses_no_row_and_the_next_start_needs_no_clean_up():
    assert soak(kills=12, seed=0) > 0
