import os
import subprocess
import sys

import pytest

from tests.runs import eventually
from tests.sources.sshd import find_python
from tests.sources.viewer import append, rows, write
from tuimon.host.processes import is_alive
from tuimon.sources import messages as m
from tuimon.sources.agent import wire
from tuimon.sources.ssh import failures, logins, source


def is_running(pid):
    return is_alive({"host": os.uname().nodename, "pid": pid})


def stand_in(folder, script):
    write(folder / "stand-in", f"#!/bin/sh\n{script}\n".encode()).chmod(0o755)
    return str(folder / "stand-in")


def test_a_path_is_never_run_by_a_shell(view_remote, host):
    name = """a b'c"$(>made)`>made`;>made *"""
    log = write(host.home / name / "log.jsonl", rows(0, 3))
    for typed in (name, f"~/{name}", "a b*"):
        assert view_remote(typed).sync().content(log) == rows(0, 3)
    assert os.listdir(host.home) == [name]


def test_banners_noisy_rc_files_and_settings_for_a_shell_do_no_harm(view_remote, host):
    host.rc.write_text(r"printf 'Welcome\n\377\0 no end'; echo 'module: not found' >&2")
    append(host.folder / "sshd_config", f"Banner {host.rc}\n".encode())
    host.configure("RequestTTY force\nRemoteCommand tmux attach")
    write(host.home / "zlib.py", b"raise SystemExit")
    log = write(host.home / "log.jsonl", rows(0, 3))
    viewer = view_remote("log.jsonl").sync()
    assert (viewer.content(log), viewer.problems) == (rows(0, 3), {})


def test_an_rc_file_that_reads_an_answer_does_no_harm(view_remote, host):
    host.rc.write_text("printf 'Update now? '; read -r answer")
    log = write(host.home / "log.jsonl", rows(0, 3))
    assert view_remote("log.jsonl").sync().content(log) == rows(0, 3)


@pytest.mark.parametrize("ending", ["close", "cut"])
def test_the_remote_side_writes_nothing_and_ends_with_the_connection(view_remote, host, ending):
    viewer = view_remote("~").sync()
    (pid,) = host.session_pids()
    assert is_running(pid)
    host.cut() if ending == "cut" else viewer.source.close()
    eventually(lambda: not is_running(pid))
    assert not os.listdir(host.home)


def test_a_persistent_control_master_outlives_the_viewer_and_is_used_again(view_remote, host, tmp_path):
    host.configure("ControlMaster auto\nControlPersist 30\nControlPath master")
    log = write(host.home / "log.jsonl", rows(0, 3))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)  # a socket's path must be short
        view_remote("~").sync().source.close()
        eventually(lambda: not is_running(host.session_pids()[0]))
        (host.folder / "authorized_keys").unlink()
        assert view_remote("~").sync().content(log) == rows(0, 3)
        subprocess.run([*host.ssh.split(), "-O", "exit", "gpu3"], check=True, capture_output=True)


def test_the_gpus_of_the_remote_machine_are_sent(view_remote, host):
    os.rename(
        stand_in(host.folder, "echo '0, GPU-1, 97, 61000, 81000, 68, [N/A], 700, H100'"),
        host.folder / "bin" / "nvidia-smi",
    )
    viewer = view_remote("~")
    viewer.source.send(m.ProbeRequest("gpus"))
    (gpu,) = viewer.until(lambda: viewer.answers("gpus")).answers("gpus")[0]["gpus"]
    assert gpu["utilization"] == 97


def test_the_gpu_setting_reaches_the_host(view_remote, host, monkeypatch):
    seen = host.folder / "setting"
    os.rename(stand_in(host.folder, f"printf x$TUIMON_GPUS > {seen}"), host.folder / "bin" / "nvidia-smi")
    monkeypatch.setenv("TUIMON_GPUS", "1")  # with 0, nothing would be there to see it
    viewer = view_remote("~")
    viewer.source.send(m.ProbeRequest("gpus"))
    viewer.until(lambda: seen.exists() and seen.read_text())
    assert seen.read_text() == "x1"


def remove_the_key(host):
    (host.folder / "authorized_keys").write_text("")


def change_the_host_key(host):
    host.make_key("host_key")


def forget_the_host_key(host):
    (host.folder / "known_hosts").write_text("")


def remove_python(host):
    host.use_python(None)


def use_an_old_python(host):
    host.use_python(find_python("3.6") or pytest.skip("no Python 3.6 here"))


def end_the_shell(host):
    host.rc.write_text("echo 'This account is closed.' >&2; exit 1")


def start_another_shell(host):
    host.rc.write_text("exec /bin/sh")


def misspell_the_config(host):
    host.configure("Prot 22")


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (remove_the_key, "login refused: Permission denied (publickey)"),
        (change_the_host_key, "its host key has changed"),
        (forget_the_host_key, "its host key is not known"),
        (remove_python, "no python3 there"),
        (use_an_old_python, "tuimon needs Python 3.8 or later, but python3 there is 3.6"),
        (end_the_shell, "python3 did not start: This account is closed."),
        (start_another_shell, "such as .bashrc, starts another shell"),
        (misspell_the_config, "bad configuration options"),
    ],
)
def test_each_failure_has_its_own_line(view_remote, host, fault, words):
    fault(host)
    (text,) = (viewer := view_remote("runs", login=False).sync()).problems.values()
    assert viewer.problem("refused").startswith("gpu3:runs: ")
    assert words in text
    assert "\n" not in text


def test_the_question_about_a_host_key_is_known_by_its_first_line():
    first_line = b"The authenticity of host 'gpu3' can't be established."
    assert "its host key is not known" in failures.unanswered(first_line).text


def test_an_unknown_host_is_told_apart(view, tmp_path):
    ssh = stand_in(
        tmp_path, 'echo "ssh: Could not resolve hostname $1: Name or service not known" >&2; exit 255'
    )
    assert view("gpu9:runs", ssh=ssh).sync().problem("refused").startswith("gpu9:runs: unknown host")


def test_a_missing_ssh_is_not_blamed_on_the_host(view):
    assert "cannot run no-such-ssh" in view("gpu3:runs", ssh="no-such-ssh").sync().problem("refused")


def test_another_program_gets_just_the_host_and_the_command(view, tmp_path, logs):
    log = write(logs / "log.jsonl", rows(0, 3))
    ssh = stand_in(
        tmp_path, f'test "$1" = box && PATH={os.path.dirname(sys.executable)} exec /bin/sh -c "$2"'
    )
    assert view(f"box:{logs}", ssh=ssh).sync().content(log) == rows(0, 3)


@pytest.mark.parametrize(
    "entry", [m.Follow("a", "lines", False), m.Found("a", "big", b""), m.Problem("a", "odd", "text")]
)
def test_what_the_tailer_would_not_send_ends_the_link(view, tmp_path, entry):
    packet = write(tmp_path / "packet", wire.pack([entry]))
    viewer = view("box:a", ssh=stand_in(tmp_path, f"cat {packet}; exec cat >/dev/null"), live=False).sync()
    assert "did not send" in viewer.problem("disconnected")


def test_a_host_that_is_down_is_tried_until_it_is_up(view_remote, host, logs):
    log = write(logs / "log.jsonl", rows(0, 3))
    host.set_cable(down=True)
    viewer = view_remote(logs).sync()
    assert "cannot connect" in viewer.problem("disconnected")
    host.set_cable(down=False)
    viewer.has(log).until(lambda: not viewer.problems)


def test_a_host_that_never_answers_holds_nothing_up(view, tmp_path, monkeypatch):
    for module in (source, logins):
        monkeypatch.setattr(module, "SILENT_SECONDS", 0.3)
        monkeypatch.setattr(module, "GIVE_UP_SECONDS", 0.3)
    ssh = stand_in(tmp_path, f"echo $$ >{tmp_path}/pid; exec sleep 100")
    assert view("box:a", ssh=ssh, live=False).sync().problem("disconnected") == "box:a: no answer"
    eventually(lambda: not any(is_running(int(pid.read_text() or 0)) for pid in tmp_path.glob("pid")))


def test_the_wait_before_the_screen_counts_towards_giving_up(view, tmp_path):
    viewer = view("box:a", ssh=stand_in(tmp_path, "exec sleep 100"), live=False, login=False)
    viewer.source.connect().heard_at -= source.SILENT_SECONDS + source.GIVE_UP_SECONDS + 1
    viewer.step()
    assert viewer.problem("disconnected") == "box:a: no answer"


def test_cuts_in_the_middle_of_a_history_lose_and_double_nothing(view_remote, host, logs):
    log = write(logs / "log.jsonl", rows(0, 150_000))
    host.set_cable(bits_a_second=16e6)
    viewer = view_remote(logs, preview=True)
    for cut in range(1, 3):
        viewer.until(lambda cut=cut: len(viewer.content(log) or b"") > cut * 1_000_000)
        host.cut()
        append(log, rows(cut * 200_000, cut * 200_000 + 100))
        viewer.until(lambda: viewer.problem("disconnected"))
    viewer.has(log).until(lambda: not viewer.problems)
    assert not viewer.of(m.Gone)
    previewed = b"".join(preview.data for preview in viewer.of(m.Preview)).splitlines()
    assert len(set(previewed)) == len(previewed)


def test_all_that_changed_during_an_outage_is_known_before_it_counts_as_over(view_remote, host, logs):
    names = ("grown.jsonl", "replaced.jsonl", "altered.jsonl", "deleted.jsonl", "same.jsonl", "live.json")
    grown, replaced, altered, deleted, same, live = (write(logs / name, rows(0, 3000)) for name in names)
    viewer = view_remote(logs).sync()
    host.cut(down=True)
    viewer.until(lambda: viewer.problem("disconnected"))
    append(grown, rows(3000, 3010))
    write(replaced, rows(1, 4000))
    write(altered, rows(0, 2000) + rows(0, 2000))
    deleted.unlink()
    write(live, b"{}")
    host.set_cable(down=False)
    viewer.until(lambda: not viewer.problems)
    assert [viewer.content(path) for path in (grown, live, deleted)] == [rows(0, 3010), b"{}", None]
    viewer.has(replaced).has(altered).has(same)
    assert {gone.name for gone in viewer.of(m.Gone)} == {str(replaced), str(altered), str(deleted)}


def test_requests_are_answered_at_once_while_the_link_is_down(view_remote, host, logs):
    viewer = view_remote(logs).sync()
    host.cut(down=True)
    viewer.until(lambda: viewer.problem("disconnected")).sync()
    assert viewer.fetch(logs / "a.png", logs).error.startswith(f"gpu3:{logs}: ")


def test_a_process_is_still_watched_on_a_new_link(view_remote, host, logs):
    viewer = view_remote(logs).sync()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as trainer:
        viewer.source.send(
            m.ProbeRequest("process", "run", {"host": os.uname().nodename, "pid": trainer.pid})
        )
        viewer.until(lambda: viewer.answers("process"))
        host.cut()
        viewer.until(lambda: viewer.problem("disconnected"))
    viewer.until(lambda: False in viewer.answers("process"))


@pytest.mark.parametrize("patience", [100, 0])
def test_a_link_that_goes_silent_is_kept_for_a_while_and_then_replaced(view_remote, host, logs, patience):
    log = write(logs / "log.jsonl", rows(0, 3))
    viewer = view_remote(logs).sync()
    host.set_cable(frozen=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "SILENT_SECONDS", 0.3)
        patch.setattr(source, "GIVE_UP_SECONDS", patience)
        viewer.until(lambda: ("waiting" if patience else "trying again") in viewer.problem("disconnected"))
    append(log, rows(3, 6))
    host.set_cable(frozen=False)
    viewer.has(log).until(lambda: not viewer.problems)
    assert len(host.session_pids()) == (1 if patience else 2)


def test_a_sweep_of_lookalikes_is_not_read_again_on_a_new_link(view_remote, host, logs):
    files = [write(logs / "all" / str(number) / "out.csv", b"1\n") for number in range(250)]
    viewer = view_remote(logs).sync()
    host.cut()
    viewer.until(lambda: viewer.problems).until(lambda: not viewer.problems)
    append(files[-1], b"2\n")
    assert [viewer.sync().content(file) for file in files[-2:]] == [b"1\n", b"1\n2\n"]
    assert not viewer.of(m.Gone)
