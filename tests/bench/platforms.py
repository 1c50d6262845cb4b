"""The OpenCL platforms that are compared. All end on the system's PoCL, so a difference between
them is the remoting's own."""

import contextlib
import dataclasses
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import machines
from machines import HERE, BenchError, Command, Environment, Machine

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("VCL_BUILD", ROOT / "build")).resolve()


@dataclasses.dataclass(frozen=True)
class PortRun:
    """What a SHOC port reports of its median pass. Times are in seconds."""

    total: float
    compute: float
    upload: float
    download: float
    gflops: float  # without transfers


@dataclasses.dataclass(frozen=True)
class Platform:
    """A way to run OpenCL programs."""

    env: Environment
    client: Machine = HERE
    daemons: Sequence[subprocess.Popen[bytes]] = ()

    def calls(self, pattern: str) -> dict[str, float]:
        """Seconds for each benchmark of calls.cpp that matches, by name and arguments."""
        command = [BUILD / "tests/bin/bench-calls", f"--benchmark_filter={pattern}",
                   "--benchmark_format=json"]
        output = self.client.run(command, self.env, timeout=30)
        return {"/".join(part for part in run["name"].split("/")[:-1] if ":" not in part):
                run["real_time"] * 1e-9 for run in json.loads(output)["benchmarks"]}

    def port(self, name: str, flags: Command, precision: str = "single",
             passes: int = 1) -> PortRun:
        """Runs a SHOC port. A wrong result ends it with an error."""
        command = [BUILD / "bin" / name, "--json", f"--precision={precision}", f"--passes={passes}",
                   *flags]
        result = json.loads(self.client.run(command, self.env))["results"][0]
        return PortRun(**result["seconds"], gflops=result["gflops"])


def pocl(devices: int = 1) -> dict[str, str]:
    return {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd",
            "POCL_DEVICES": " ".join(["pthread"] * devices)}


def paced(ns_per_item: float) -> dict[str, str]:
    """A device that takes its time and computes nothing."""
    return {"OCL_ICD_VENDORS": str(BUILD / "tests/paced-vendors"), "PACED_TYPE": "gpu",
            "PACED_NS_PER_ITEM": repr(ns_per_item), "PACED_SKIP": "1",
            "POCL_MAX_PTHREAD_COUNT": "1"}


@contextlib.contextmanager
def native(devices: int = 1) -> Iterator[Platform]:
    yield Platform(pocl(devices))


@contextlib.contextmanager
def vcl(transport: str, nodes: Sequence[Machine], driver: Environment | Sequence[Environment],
        client: Machine = HERE, grace: float = 0, users: Sequence[str] = ()) -> Iterator[Platform]:
    """VCL, with a daemon on each of the machines, and one driver for all or one for each. The
    users' keys are beside the main one."""
    drivers = driver if isinstance(driver, Sequence) else [driver] * len(nodes)
    with contextlib.ExitStack() as stack:
        key = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "key"
        HERE.run([BUILD / "bin/vcl", "keygen", key])
        for user in users:
            HERE.run([BUILD / "bin/vcl", "keygen", "--add", user, key])
        addresses, daemons = [], []
        for node, own in zip(nodes, drivers, strict=True):
            port = machines.free_port()
            addresses.append(f"{node.address}:{port}")
            daemon = [BUILD / "bin/vcld", "--listen", addresses[-1], "--key-file", key,
                      "--grace", grace]
            if users:  # as root it would need an account for them, which a user namespace lacks
                daemon = ["unshare", "--map-user=1000", "--map-group=1000", *daemon]
            usage = {"VCL_USAGE_FOLDER": str(key.with_name("usage"))}
            daemons.append(stack.enter_context(node.serve(daemon, port, {**own, **usage})))
        yield Platform({"OCL_ICD_VENDORS": str(BUILD / "vendors"), "VCL_KEY_FILE": str(key),
                        "VCL_NODES": ",".join(addresses), "VCL_TRANSPORT": transport},
                       client, daemons)


@contextlib.contextmanager
def vcl_remote(nodes: int, driver: Environment,
               bytes_per_second: float | None = None) -> Iterator[Platform]:
    """VCL over TCP, with the client and each node on a machine of its own."""
    with (machines.network(1 + nodes, bytes_per_second) as (client, *others),
          vcl("tcp", others, driver, client) as platform):
        yield platform


@contextlib.contextmanager
def link_to(target: str, milliseconds: float, bytes_per_second: float,
            share_of_one: float = 1) -> Iterator[str]:
    """An address that leads to the target through a relay with that round trip and speed, of which
    one connection gets at most that share."""
    command = [BUILD / "tests/bin/bench-link", target, milliseconds, bytes_per_second, share_of_one]
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as relay:
        if relay.stdout is None or not (address := relay.stdout.readline().strip()):
            raise BenchError("bench-link did not start")
        yield address


@contextlib.contextmanager
def behind_link(node: Platform, milliseconds: float, bytes_per_second: float,
                share_of_one: float = 1) -> Iterator[Platform]:
    """VCL on one node, reached through such a relay."""
    with link_to(node.env["VCL_NODES"], milliseconds, bytes_per_second, share_of_one) as address:
        yield dataclasses.replace(node, env={**node.env, "VCL_NODES": address})


@contextlib.contextmanager
def pocl_remote(prefix: Path, nodes: int) -> Iterator[Platform]:
    """PoCL-Remote as installed under the prefix. Its daemon has no authentication and listens on
    every interface, so it is started only where loopback is the only one."""
    if not machines.isolated():
        raise BenchError("PoCL-Remote is run only in a network namespace that has only loopback")
    with contextlib.ExitStack() as stack:
        vendors = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (vendors / "remote.icd").write_text(f"{prefix / 'lib/libpocl.so.2'}\n")
        env = {"OCL_ICD_VENDORS": str(vendors), "POCL_DEVICES": " ".join(["remote"] * nodes)}
        for node in range(nodes):
            port = 10_000 + 10 * node  # it takes the next few too; the namespace is ours alone
            daemon = [prefix / "bin/pocld", "--address", HERE.address, "--port", port]
            stack.enter_context(HERE.serve(daemon, port, pocl()))
            env[f"POCL_REMOTE{node}_PARAMETERS"] = f"{HERE.address}:{port}/0"
        yield Platform(env)


def bare_tcp(size: int, client: Machine = HERE, server: Machine = HERE) -> tuple[float, float]:
    """Seconds for a round trip, and for sending that many bytes."""
    program, port = BUILD / "tests/bin/bench-tcp", machines.free_port()
    with server.serve([program, "serve", server.address, port], port):
        round_trip, bulk = client.run([program, "measure", server.address, port, size]).split()
    return float(round_trip), float(bulk)
