"""Two test hosts, gpu01 and gpu02, on a bridge with the host that the test runs on.

`main` moves the test into namespaces of its own. Nothing there has a route out, and the kernel
ends every process in them when the test ends. What is written goes to a private /run.
"""

import contextlib
import glob
import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

BUILD = Path(sys.argv[1]).resolve()
VCL = str(BUILD / "bin/vcl")
PRIMES = str(BUILD / "examples/primes")
WORK = Path("/run/test")
HOME = WORK / "home"
NODES = {"gpu01": "10.88.0.11", "gpu02": "10.88.0.12"}
PATIENCE = 120
SKIPPED = 77

# Where ./dev unpacks the servers, since installing them would start them.
SERVERS = Path(__file__).resolve().parents[2] / ".cache/servers"
SLURM_LIBRARIES = glob.glob(f"{glob.escape(str(SERVERS))}/usr/lib/*/slurm-wlm")
PATH = f"{SERVERS}/usr/sbin:{SERVERS}/usr/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# For daemons.
DRIVER = {
    "OCL_ICD_VENDORS": str(WORK / "vendors"),
    "POCL_CACHE_DIR": str(BUILD / "tests/pocl-cache"),
    "TMPDIR": str(WORK / "node-tmp"),
    **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
}


def run(*command, timeout=PATIENCE, check=False, **variables):
    done = subprocess.run(
        [str(word) for word in command], env={**os.environ, **variables}, timeout=timeout,
        stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if check and done.returncode != 0:
        raise AssertionError(done)
    return done


def ip(words):
    run("ip", *words.split(), check=True)


def serve(node, *command, **variables):
    """Starts a server on a node, or with None on this host."""
    there = ["nsenter", f"--net=/run/netns/{node}", f"--uts={WORK}/{node}.uts"] if node else []
    with open(WORK / "servers.log", "a") as log:
        return subprocess.Popen(
            there + [str(word) for word in command], env={**os.environ, **variables},
            stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)


def eventually(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            log = (WORK / "servers.log").read_text()[-4000:]
            raise AssertionError(f"gave up waiting until {what}; the servers said:\n{log}")
        time.sleep(0.05)


def processes(part="cmdline"):
    """That file of each process on any of the hosts, by process id. A zombie's is empty."""
    found = {}
    for path in Path("/proc").glob(f"[0-9]*/{part}"):
        try:
            found[int(path.parent.name)] = path.read_bytes().decode(errors="replace")
        except OSError:
            pass
    return found


def running(program):
    return [pid for pid, line in processes().items()
            if os.path.basename(line.split("\0")[0]) == program]


def hosts_with_daemons():
    """Workers count too, for they have the same name."""
    spaces = {os.stat(f"/run/netns/{node}").st_ino: node for node in NODES}
    found = set()
    for pid in running("vcld"):
        try:
            found.add(spaces.get(os.stat(f"/proc/{pid}/ns/net").st_ino, "head"))
        except OSError:
            pass
    return found


class Terminal:
    """A command with a terminal of its own, as a shell would start it."""

    def __init__(self, *command, **variables):
        self.text = ""
        self.pid, self.keys = pty.fork()
        if self.pid == 0:
            try:
                for number in signal.SIGINT, signal.SIGPIPE:
                    signal.signal(number, signal.SIG_DFL)
                os.execvpe(command[0], command, {**os.environ, **variables})
            finally:
                os._exit(127)

    def type(self, keys):
        os.write(self.keys, keys.encode())

    def read(self):
        while select.select([self.keys], [], [], 0)[0]:
            try:
                self.text += os.read(self.keys, 4096).decode(errors="replace")
            except OSError:
                break
        return self.text

    def expect(self, text, times=1):
        try:
            eventually(lambda: self.read().count(text) >= times, f"it printed {text!r}")
        except AssertionError as error:
            raise AssertionError(f"{error}\nIt printed:\n{self.text}") from None

    def wait(self):
        """The exit status, or minus the signal."""
        def ended():
            self.read()
            return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        eventually(ended, "it ended")
        self.read()
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


class LaunchTest(unittest.TestCase):
    def tearDown(self):
        """Only a test that kills the launcher has to wait before this."""
        self.assertEqual(hosts_with_daemons(), set())
        self.assertEqual(os.listdir(DRIVER["TMPDIR"]), [])

    def assert_used_both_nodes(self, output):
        self.assertRegex(output, r"(?s)gpu01:\d+, .*The result is right")
        self.assertRegex(output, r"(?s)gpu02:\d+, .*The result is right")

    def check_control_c(self, *vcl_run, questions=0):
        """The command may use its devices while it tidies up, and then all is gone."""
        terminal = Terminal(*vcl_run, "--", "sh", "-c",
                            "trap '\"$0\"; exit 9' INT; echo up; while sleep 0.05; do :; done",
                            PRIMES)
        for asked in range(1, questions + 1):
            terminal.expect("continue connecting", asked)
            self.assertEqual(terminal.text.count("authenticity"), asked)
            terminal.type("yes\n")
        terminal.expect("up\r")
        self.assertEqual(hosts_with_daemons(), set(NODES))
        terminal.type("\x03")
        self.assertEqual(terminal.wait(), 9, terminal.text)
        self.assert_used_both_nodes(terminal.text)

    def check_killing(self, launcher, *vcl_run):
        """Either vcl or its launcher is killed while the command has sessions and files open."""
        (WORK / "header.h").write_text("")
        for victim in "vcl", launcher:
            terminal = Terminal(*vcl_run, "--", "sh", "-c", 'cd "$1" && exec "$0" keep-building',
                                str(BUILD / "tests/bin/guest"), str(WORK), VCL_NODE_TIMEOUT="2s")
            eventually(lambda: list(Path(DRIVER["TMPDIR"]).rglob("header.h")), "a header came")
            # If srun's helper saw srun die, it would have Slurm end the daemons with SIGKILL.
            victims = running(victim)[:1 if victim == "vcl" else None]
            for number in signal.SIGSTOP, signal.SIGKILL:
                for pid in victims:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, number)
            eventually(lambda: not hosts_with_daemons(), f"the daemons followed {victim}")
            terminal.type("\x03")
            terminal.wait()
            eventually(lambda: not running("vcl") + running(launcher), "the launcher had gone")

    def check_key_is_hidden(self, *vcl_run):
        keys = set()
        for _ in range(2):
            terminal = Terminal(*vcl_run, "--", "sh", "-c", 'cat "$VCL_KEY_FILE"; echo up; read _')
            terminal.expect("up\r")
            key = terminal.text.split("vcl-key 1 ")[1][:64]
            for part in "cmdline", "environ":
                self.assertNotIn(key, "".join(processes(part).values()))
            self.assertEqual(run("grep", "-rlsD", "skip", key, WORK).stdout, "")
            terminal.type("\n")
            self.assertEqual(terminal.wait(), 0, terminal.text)
            keys.add(key)
        self.assertEqual(len(keys), 2)


def replace_file(path, text):
    copy = WORK / ("etc-" + os.path.basename(path))
    copy.write_text(text)
    run("mount", "--bind", copy, path, check=True)


def make_hosts():
    run("mount", "-t", "tmpfs", "-o", "mode=755", "none", "/run", check=True)
    for folder in HOME, DRIVER["TMPDIR"], DRIVER["OCL_ICD_VENDORS"]:
        os.makedirs(folder)
    (WORK / "servers.log").touch()
    (WORK / "vendors/pocl.icd").write_text("libpocl.so.2\n")
    replace_file("/etc/passwd", f"root:*:0:0::{HOME}:/bin/bash\nsshd:*:101:65534::/:/bin/false\n"
                                "nobody:*:65534:65534::/:/bin/false\n")
    replace_file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n")
    replace_file("/etc/host.conf", "multi on\n")
    replace_file("/etc/hosts", "127.0.0.1 localhost\n10.88.0.1 head\n" + "".join(
        f"{address} {node} pool\n" for node, address in NODES.items()) +
        "10.88.0.11 two-networks\n10.88.0.21 two-networks\n")

    run("hostname", "head", check=True)
    ip("link set lo up")
    ip("link add switch up type bridge")
    ip("address add 10.88.0.1/24 dev switch")
    for node, address in NODES.items():
        (WORK / f"{node}.uts").touch()
        run("unshare", f"--uts={WORK}/{node}.uts", "hostname", node, check=True)
        ip(f"netns add {node}")
        ip(f"link add {node} up master switch type veth peer name eth0 netns {node}")
        ip(f"-n {node} address add {address}/24 dev eth0")
        ip(f"-n {node} link set eth0 up")
        ip(f"-n {node} link set lo up")
    ip("-n gpu01 address add 10.88.0.21/24 dev eth0")


def main(*programs):
    """Runs the calling module's tests, which need these programs."""
    if os.getppid() != 1 or "ON_TEST_HOSTS" not in os.environ:
        isolated = ["unshare", "--net", "--mount", "--uts", "--pid", "--kill-child", "--mount-proc"]
        missing = [name for name in programs if not shutil.which(name, path=PATH)]
        if missing or run(*isolated, "true").returncode != 0:
            print(f"skipped: this needs root, and {', '.join(programs)}, which ./dev test fetches")
            sys.exit(SKIPPED)
        environment = {
            "ON_TEST_HOSTS": "1", "PATH": PATH, "HOME": str(HOME), "VCL_SETTINGS_FILE": "/dev/null",
            "LD_LIBRARY_PATH": ":".join(SLURM_LIBRARIES), **DRIVER, "TMPDIR": str(WORK)}
        # The shell is the first process there, and so reaps the orphans.
        os.execvpe("unshare", [*isolated, "sh", "-c", '"$@"; exit', "sh", sys.executable, "-B",
                               *sys.argv], environment)
    make_hosts()
    unittest.main(argv=sys.argv[:1] + sys.argv[2:], verbosity=2, warnings="ignore")
