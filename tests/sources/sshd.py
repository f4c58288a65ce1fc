"""A real sshd with throwaway keys and no port, behind a cable that can be slowed, frozen or cut."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin:/sbin")


def require_sshd():
    if not (SSHD and shutil.which("ssh")):
        end = pytest.fail if os.environ.get("TUIMON_REQUIRE_SSHD") == "1" else pytest.skip
        end("OpenSSH's server and client are not both installed")


@cache
def find_python(version):
    """A working interpreter of that version, or None."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for path in (*pyenv.glob(f"versions/{version}.*/bin/python3"), shutil.which(f"python{version}")):
        if path and subprocess.run([path, "-c", "import zlib"], capture_output=True).returncode == 0:
            return str(path)
    return None


class Host:
    """`gpu3` is behind the cable, and `gpu4` is the same sshd without it. Every other name leads nowhere."""

    def __init__(self, folder):
        require_sshd()
        self.folder = folder
        self.home = folder / "home"
        self.rc = folder / "rc"  # run by the remote shell before each command
        self.config = folder / "ssh_config"
        self.ssh = f"ssh -F {self.config}"
        self._cable = {"bits_a_second": 1e12, "delay": 0, "frozen": False, "down": False, "cuts": 0}
        self.home.mkdir(parents=True)
        (folder / "bin").mkdir()
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # sshd insists on it, and only its service makes it
        for key in ("host_key", "user_key"):
            self.make_key(key)
        shutil.copy(folder / "user_key.pub", folder / "authorized_keys")
        (folder / "known_hosts").write_text("* " + (folder / "host_key.pub").read_text())
        self.rc.write_text("")
        self._write_configs()
        self.use_python(find_python("3.8") or sys.executable)
        self.set_cable()

    def make_key(self, name, passphrase=""):
        for path in self.folder.glob(f"{name}*"):
            path.unlink()
        command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", self.folder / name]
        subprocess.run(command, check=True)

    def lock_key(self, passphrase):
        command = ["ssh-keygen", "-q", "-p", "-P", "", "-N", passphrase, "-f", self.folder / "user_key"]
        subprocess.run(command, check=True, capture_output=True)

    def use_python(self, path):
        link = self.folder / "bin" / "python3"
        link.unlink(missing_ok=True)
        if path:
            link.symlink_to(path)

    def configure(self, text):
        """ssh takes the first value that it reads."""
        self.config.write_text(f"{text}\n{self.config.read_text()}")

    def set_cable(self, **changes):
        self._cable.update(changes)
        (self.folder / "cable.new").write_text(json.dumps(self._cable))
        (self.folder / "cable.new").replace(self.folder / "cable.json")

    def cut(self, *, down=False):
        self.set_cable(cuts=self._cable["cuts"] + 1, down=down, frozen=False)

    def moved(self):
        """The bytes that have crossed the cable, both ways, since the last call."""
        with (self.folder / "meter").open("r+") as meter:
            total = sum(map(int, meter))
            meter.truncate(0)
        return total

    def session_pids(self):
        return [int(pid) for pid in (self.folder / "pids").read_text().split()]

    def _write_configs(self):
        folder = self.folder
        (folder / "login").write_text(
            f"export HOME={self.home} PATH={folder}/bin; cd; echo $$ >>{folder}/pids; . {self.rc}\n"
            'eval "exec $SSH_ORIGINAL_COMMAND"\n'
        )
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/host_key\nAuthorizedKeysFile {folder}/authorized_keys\n"
            f"SetEnv HOME={self.home}\nForceCommand exec /bin/sh {folder}/login\n"
            "StrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        )
        sshd = f"{SSHD} -i -f {folder}/sshd_config"
        cable = f"{sys.executable} -IS {Path(__file__).with_name('cable.py')} {folder}"
        self.config.write_text(
            f"Host gpu3\n  ProxyCommand {cable} {sshd}\n"
            f"Host gpu4\n  ProxyCommand {sshd}\n"
            f"Host *\n  ProxyCommand false\n  IdentityFile {folder}/user_key\n  IdentitiesOnly yes\n"
            f"  IdentityAgent none\n  UserKnownHostsFile {folder}/known_hosts\n"
            "  GlobalKnownHostsFile /dev/null\n  KexAlgorithms curve25519-sha256\n"
        )
