"""Where benchmark processes run: here, or on imaginary machines made of network namespaces."""

import contextlib
import dataclasses
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

Command = Sequence[object]
Environment = Mapping[str, str]

_ISOLATED = "BENCH_ISOLATED"
_UNSHARE = ["unshare", "--map-root-user", "--net"]


class BenchError(Exception):
    """A measurement could not be made. The message says why."""


def isolate() -> None:
    """Restarts this script in a new network namespace, if the system allows one."""
    if _ISOLATED in os.environ:
        HERE.run(["ip", "link", "set", "lo", "up"])
    elif subprocess.run([*_UNSHARE, "true"], capture_output=True, check=False).returncode == 0:
        command = [*_UNSHARE, sys.executable, *sys.argv]
        os.execvpe(command[0], command, {**os.environ, _ISOLATED: "1"})


def isolated() -> bool:
    """Whether this process is in a namespace of its own whose only interface is loopback."""
    return _ISOLATED in os.environ and [name for _, name in socket.if_nameindex()] == ["lo"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _environment(extra: Environment | None) -> dict[str, str]:
    """Ours, less the settings that would change what is measured."""
    ours = ("VCL_", "MGL_", "POCL_", "PACED_", "OCL_ICD_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return {**kept, "MGL_SPEEDS": "off", **(extra or {})}


@dataclasses.dataclass(frozen=True)
class Machine:
    address: str
    holder: int | None = None  # the process that keeps its namespace
    core: int | None = None  # the only processor that it may use

    def _argv(self, command: Command) -> list[str]:
        enter = [] if self.holder is None else ["nsenter", f"--target={self.holder}", "--net"]
        pin = [] if self.core is None else ["taskset", "--cpu-list", str(self.core)]
        return [*enter, *pin, *map(str, command)]

    def run(self, command: Command, env: Environment | None = None, timeout: float = 600) -> str:
        """Runs a command to its end, and returns its output."""
        idle, writer = os.pipe()  # PoCL-Remote's client spins if its input is at an end
        try:
            done = subprocess.run(self._argv(command), env=_environment(env), stdin=idle,
                                  capture_output=True, text=True, timeout=timeout, check=False)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise BenchError(str(error)) from error
        finally:
            os.close(idle)
            os.close(writer)
        if done.returncode != 0:
            raise BenchError(f"{command[0]} ended with {done.returncode}: {done.stderr.strip()}")
        return done.stdout

    def start(self, command: Command, env: Environment, output: Path) -> subprocess.Popen[bytes]:
        """Starts a command that writes to a file. The caller must end it."""
        with output.open("wb") as file:
            return subprocess.Popen(self._argv(command), env=_environment(env),
                                    stdin=subprocess.DEVNULL, stdout=file)

    @contextlib.contextmanager
    def serve(self, command: Command, port: int,
              env: Environment | None = None) -> Iterator[subprocess.Popen[bytes]]:
        """Keeps a server running, from the moment that it listens on the port."""
        server = subprocess.Popen(self._argv(command), env=_environment(env), cwd="/",
                                  stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                  stderr=subprocess.DEVNULL)
        try:
            deadline = time.monotonic() + 30
            while port not in _listening_ports(self.holder or os.getpid()):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise BenchError(f"{command[0]} did not come to listen on port {port}")
                time.sleep(0.01)
            yield server
        finally:
            server.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                server.wait(5)
            server.kill()
            server.wait()


HERE = Machine("127.0.0.1")


def _listening_ports(process: int) -> set[int]:
    """Read from the kernel's table, since a probing connection would use up a one-client server."""
    rows = [line.split() for line in Path(f"/proc/{process}/net/tcp").read_text().splitlines()[1:]]
    return {int(row[1].partition(":")[2], 16) for row in rows if row[3] == "0A"}


@contextlib.contextmanager
def _namespace(address: str) -> Iterator[Machine]:
    """Lasts while its holder's input is open, so it cannot outlive this process."""
    with subprocess.Popen(["unshare", "--net", "sh", "-c", "echo && exec cat"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout is None or not holder.stdout.readline():
            raise BenchError("cannot make a network namespace")
        yield Machine(address, holder.pid)


@contextlib.contextmanager
def network(count: int, bytes_per_second: float | None = None) -> Iterator[list[Machine]]:
    """Machines on one switch. Each one's link carries the given rate in each direction, shared by
    all its connections. The kernel does the shaping, so no proxy competes for the processors."""
    if not isolated():
        raise BenchError("this needs network namespaces, and `unshare --map-root-user --net` fails")
    with contextlib.ExitStack() as stack:
        switch = stack.enter_context(_namespace(""))
        switch.run(["ip", "link", "add", "name", "switch", "up", "type", "bridge"])
        machines = [stack.enter_context(_namespace(f"10.0.0.{i + 1}")) for i in range(count)]
        for machine in machines:
            _plug(machine, switch, bytes_per_second)
        yield machines


def _plug(machine: Machine, switch: Machine, bytes_per_second: float | None) -> None:
    port = f"port{machine.holder}"
    switch.run(["ip", "link", "add", "name", port, "mtu", 9000, "up", "master", "switch",
                "type", "veth", "peer", "name", "eth0", "mtu", 9000, "netns", machine.holder])
    machine.run(["ip", "address", "add", f"{machine.address}/24", "dev", "eth0"])
    for device in ("lo", "eth0"):
        machine.run(["ip", "link", "set", device, "up"])
    if bytes_per_second is not None:
        # The bucket holds half a millisecond, so that a late timer costs the link nothing.
        burst = max(20_000, int(bytes_per_second / 2000))
        shape = ["root", "tbf", "rate", f"{bytes_per_second:.0f}bps", "burst", burst, "limit", "8m"]
        switch.run(["tc", "qdisc", "add", "dev", port, *shape])
        machine.run(["tc", "qdisc", "add", "dev", "eth0", *shape])
