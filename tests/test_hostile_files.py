import json
import resource

from tests.runs import append, learning, tuimon, write_attempt

MEGABYTE = 1_000_000


def test_a_300_mb_line_and_deep_nesting_cost_only_themselves_under_a_500_mb_cap(tmp_path):
    log = write_attempt(tmp_path, learning([1, 2])) / "log-001/train.jsonl"
    with log.open("a") as file:
        file.writelines(['{"step": 3, "x": "', *["a" * MEGABYTE] * 300, '"}\n'])
        file.write('{"a":' * 200_000 + "1" + "}" * 200_000 + "\n")
    append(log, learning([4])["train"])

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (500 * MEGABYTE, 500 * MEGABYTE))

    [run] = json.loads(tuimon("status", tmp_path, "--json", preexec_fn=cap).stdout)["runs"]
    log.unlink()
    assert (run["skipped_lines"], run["step"], run["metrics"]["train/loss"]["count"]) == (2, 4, 3)
