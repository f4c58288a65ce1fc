import os
import subprocess
import sys

from tests.sources.viewer import rows, write
from tuimon.sources import messages as m


def test_an_answer_is_told_again_only_when_it_changes(view_either, logs):
    viewer = view_either(logs)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as trainer:
        viewer.source.send(
            m.ProbeRequest("process", "run", {"host": os.uname().nodename, "pid": trainer.pid})
        )
        viewer.sync().sync()
    answers = viewer.sync().sync().of(m.ProbeAnswer)
    assert [(answer.value, answer.final) for answer in answers] == [(True, False), (False, True)]


def test_a_probe_that_fails_says_so_while_the_files_go_on(view_either, logs):
    viewer = view_either(logs)
    viewer.source.send(m.ProbeRequest("process", "run", "no identity"))
    (answer,) = viewer.sync().of(m.ProbeAnswer)
    assert answer.error.startswith("the probe process failed: AttributeError")
    viewer.has(write(logs / "log.jsonl", rows(0, 3)))


def test_a_probe_is_imported_only_when_asked(logs):
    script = (
        "import sys; from tuimon.sources import messages, paths\n"
        "paths.open_source(sys.argv[1], print).send(messages.ProbeRequest('process', 'run', {}))\n"
        "print(*(name.partition('.probes.')[2] for name in sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, logs], text=True).split() == ["process"]


def test_a_question_about_a_file_ends_with_the_file(view_either, logs):
    """Or the death of a deleted run's process would be told of the next run in its folder."""
    log = write(logs / "log.jsonl", rows(0, 3))
    viewer = view_either(logs).has(log)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as trainer:
        identity = {"host": os.uname().nodename, "pid": trainer.pid}
        viewer.source.send(m.ProbeRequest("process", str(log), identity))
        viewer.sync()
        log.unlink()
        viewer.until(lambda: viewer.of(m.Gone))
    assert viewer.sync().sync().answers("process") == [True]
