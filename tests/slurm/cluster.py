"""A real SLURM of one node, with its own config, ports and munge socket. It needs no root and no cgroups."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

# Where `tests/slurm/unpack` has put SLURM's packages.
PACKAGES = Path(os.environ.get("TUIMON_SLURM_PACKAGES") or Path(__file__).parents[2] / ".slurm")
NAME, NODE = "testbed", "node1"

_CLIENTS = ("sbatch", "srun", "squeue", "scancel", "scontrol", "sinfo", "sacct")
# The daemons listen only where this machine's name leads. Without EnableIPv6, SLURM resolves no name at all
# on a machine that has only loopback.
_CONFIG = """
ClusterName={name}
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny,EnableIPv6
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.sock,cred_expire=5
PluginDir={libraries}/slurm-wlm
PlugStackConfig={folder}/plugstack.conf
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
KillWait=5
MinJobAge=900
ReturnToService=2
NodeName={node} NodeAddr={address} CPUs=32 State=UNKNOWN
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP PriorityTier=1
PartitionName=urgent Nodes=ALL MaxTime=INFINITE State=UP PriorityTier=2
"""
# Its input closes however the tests end, so no job or daemon outlives them.
_SUPERVISOR = """
"$SBIN"/mungekey -c -k munge.key
"$SBIN"/munged -F -f --key-file=munge.key -S "$PWD/munge.sock" --pid-file=pid --seed-file=seed &
munged=$!
until [ -S munge.sock ] || ! kill -0 $munged; do sleep 0.1; done
"$SBIN"/slurmctld* -D &
controller=$!
"$SBIN"/slurmd* -D -N {node} -d "$SBIN"/slurmstepd* &
node=$!
read -r _
scancel --user={user}
for _ in $(seq 100); do [ -n "$(squeue -h)" ] && sleep 0.2 || break; done
kill $node $controller
wait $node $controller
kill $munged
wait
"""


def require_slurm():
    if not (PACKAGES / "usr/bin/squeue").exists():
        end = pytest.fail if os.environ.get("TUIMON_REQUIRE_SLURM") == "1" else pytest.skip
        end("SLURM is not unpacked: run tests/slurm/unpack")


def until(look, seconds=120):
    """The first true value that `look` gives. Each look may start a process, so they come slowly."""
    deadline = time.monotonic() + seconds
    while not (value := look()):
        assert time.monotonic() < deadline, f"waited in vain at line {look.__code__.co_firstlineno}"
        time.sleep(0.5)
    return value


class Cluster:
    """The running daemons. `bin` holds SLURM's commands, and `environment` has that on its PATH."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="slurm"))  # a socket's path must be short
        self.bin = self.folder / "bin"
        for name in ("bin", "state", "spool"):
            (self.folder / name).mkdir()
        libraries = next((PACKAGES / "usr/lib").glob("*-linux-gnu"))
        self._settings = {
            "LD_LIBRARY_PATH": f"{libraries}:{libraries}/slurm-wlm",
            "SLURM_CONF": f"{self.folder}/slurm.conf",
        }
        self._write_configs(libraries)
        exports = shlex.join(f"{name}={value}" for name, value in self._settings.items())
        for name in _CLIENTS:
            program = shlex.quote(f"{PACKAGES}/usr/bin/{name}")
            (self.bin / name).write_text(f'#!/bin/sh\nexport {exports}\nexec {program} "$@"\n')
            (self.bin / name).chmod(0o755)

    def __enter__(self):
        with (self.folder / "daemons.txt").open("w") as log:
            self._supervisor = subprocess.Popen(
                ["sh", "-c", _SUPERVISOR.format(node=NODE, user=getpass.getuser())],
                cwd=self.folder,
                env={**self._settings, "SBIN": f"{PACKAGES}/usr/sbin", "PATH": f"{self.bin}:/usr/bin:/bin"},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            until(lambda: (self.folder / "slurmd.pid").exists(), seconds=60)
            until(lambda: self.run("sinfo", "-h", "-p", "main", "-o", "%t") == "idle", seconds=60)
        except BaseException:
            print((self.folder / "daemons.txt").read_text())
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self._supervisor.communicate()
        shutil.rmtree(self.folder)

    @property
    def environment(self):
        return {**os.environ, "PATH": f"{self.bin}:{os.environ['PATH']}"}

    def run(self, command, *arguments, cwd=None):
        # Inside a job of a real cluster, these would steer ours.
        own = {
            name: text for name, text in self.environment.items() if not name.startswith(("SLURM", "SBATCH"))
        }
        words = [self.bin / command, *arguments]
        return subprocess.check_output(words, cwd=cwd, env=own, text=True).strip()

    def submit(self, folder, script, *options):
        """Gives the job's id."""
        return self.run("sbatch", "--parsable", *options, "--wrap", script, cwd=folder)

    def state(self, job):
        return self.run("squeue", "-h", "-t", "all", "-j", job, "-o", "%T")

    def _write_configs(self, libraries):
        host = socket.gethostname()
        address = socket.gethostbyname(host)
        with ExitStack() as held:
            ports = [held.enter_context(socket.create_server((address, 0))).getsockname()[1] for _ in "ab"]
        config = _CONFIG.format(
            name=NAME,
            node=NODE,
            host=host.partition(".")[0],
            address=address,
            ports=ports,
            user=getpass.getuser(),
            folder=self.folder,
            libraries=libraries,
        )
        (self.folder / "slurm.conf").write_text(config)
        (self.folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
