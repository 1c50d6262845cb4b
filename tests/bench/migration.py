"""Unmodified programs whose node is drained, stopped or killed, and what readiness costs."""

import contextlib
import dataclasses
import json
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import machines
import platforms
from applications import FFMPEG, HASHCAT, workload
from latency import US, medians_of
from machines import HERE, BenchError, Command, Environment
from platforms import BUILD, Platform
from report import Figures, table
from settings import Settings, note

MIB = 1 << 20
IN_PLACE = BUILD / "tests/bin/bench-in-place"
ONE_DEVICE = {"VCL_MAX_DEVICES": "1"}
SURVIVE = {"VCL_SURVIVE": "true"}
STREAMS_PER_ROUND = 40  # each takes a tenth of a second, and they vary by half


@dataclasses.dataclass(frozen=True)
class Running:
    """A program that is at work on the platform's first node."""

    platform: Platform
    process: subprocess.Popen[bytes]
    output: Path

    def vcl(self, *arguments: str) -> str:
        return self.platform.client.run([BUILD / "bin/vcl", *arguments], self.platform.env)

    def node(self, index: int) -> str:
        return self.platform.env["VCL_NODES"].split(",")[index]

    def kernels_on(self, index: int) -> int:
        status = json.loads(self.vcl("status", "--json", self.node(index)))
        return int(status["nodes"][0]["devices"][0]["kernels"])

    def wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 900
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise BenchError("the program did not come to its work, or ended too soon")
            time.sleep(0.1)

    def wait_until_ready(self) -> None:
        self.wait_until(lambda: "ready" in self.output.read_text())

    def result(self) -> str:
        if (status := self.process.wait(900)) != 0:
            raise BenchError(f"the program ended with {status}")
        return self.output.read_text()

    def drain(self) -> None:
        self.vcl("drain", self.node(0))

    def terminate(self) -> None:
        self.platform.daemons[0].send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.platform.daemons[0].kill()


@contextlib.contextmanager
def _running(platform: Platform, command: Command, env: Environment) -> Iterator[Running]:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "output"
        process = platform.client.start(command, {**platform.env, **ONE_DEVICE, **env}, output)
        try:
            yield Running(platform, process, output)
        finally:
            process.kill()
            process.wait()


def _longest_wait(running: Running) -> float:
    return float(running.result().split()[2])


def pause(settings: Settings) -> Figures:
    """how long a move and a recovery hold a program up (simulated)"""
    driver = {**platforms.paced(5e6 / (4 * MIB)), "PACED_SKIP": "0"}
    cases: list[tuple[str, list[str], Environment, Callable[[Running], None], float]] = [
        ("drained; one buffer", [], {}, Running.drain, 0),
        ("drained; the 16 MiB are a buffer of their own", ["apart"], {}, Running.drain, 0),
        ("killed, under `survive`", ["apart"], SURVIVE, Running.kill, 10)]
    rows = []
    for name, flags, env, disturb, span in cases:
        waits = []
        for round_ in range(settings.rounds):
            note(f"{name}, round {round_ + 1} of {settings.rounds}")
            delay = span * (1 + round_ / settings.rounds)
            command = [IN_PLACE, 1024 * MIB, 16 * MIB, int(200 * (delay + 6)), 1, *flags]
            with (platforms.vcl_remote(2, driver, 1e9) as platform,
                  _running(platform, command, env) as running):
                running.wait_until_ready()
                time.sleep(delay)
                disturb(running)
                waits.append(_longest_wait(running))
                if running.kernels_on(1) == 0:
                    raise BenchError("the program ended before it had moved")
        rows.append([name, f"{statistics.median(waits):.3f}", f"{max(waits):.3f}"])
    return [table(["its node is", "longest step, s", "in the worst round"], rows),
            medians_of(settings.rounds)]


def cost(settings: Settings) -> Figures:
    """what the survive setting costs while nothing fails"""
    side = 2048
    stencil = [BUILD / "tests/bin/bench-one-device", "stencil", side, 5000]
    ways: dict[bool, Environment] = {False: {}, True: SURVIVE}
    runs: dict[tuple[str, bool], list[float]] = {}
    with (platforms.vcl_remote(1, platforms.paced(5e6 / side**2), 1e9) as simulated,
          platforms.vcl("tcp", [HERE], platforms.pocl()) as real):
        for round_ in range(settings.rounds):
            note(f"round {round_ + 1} of {settings.rounds}")
            for survives, env in ways.items():
                output = simulated.client.run(stencil, {**simulated.env, **env})
                runs.setdefault(("stencil", survives), []).append(float(output.split()[0]))
            for survives, env in list(ways.items()) * STREAMS_PER_ROUND:
                calls = dataclasses.replace(real, env={**real.env, **env}).calls
                runs.setdefault(("stream", survives), []).extend(
                    calls("^launch_stream/4096/1/").values())
        early, late = HERE.run([IN_PLACE, 4096, 4, 1_000_000, 1_000_000],
                               {**real.env, **SURVIVE}).split()[3:]
    plain, ready = (statistics.median(runs["stencil", survives]) for survives in (False, True))
    bare, kept = (statistics.median(runs["stream", survives]) / US for survives in (False, True))
    rows = [["stencil, 5,000 steps of 5 ms, s (simulated)", f"{plain:.2f}", f"{ready:.2f}",
             f"{ready / plain - 1:+.1%}"],
            ["`launch_stream`, us", f"{bare:.2f}", f"{kept:.2f}", f"{kept - bare:+.2f}"]]
    return [table(["run", "without", "with `survive`", "added"], rows),
            f"{medians_of(settings.rounds)} Under `survive`, a program's resident memory peaks at "
            f"{int(early) / MIB:.1f} MiB in its first 100,000 launches, and at "
            f"{int(late) / MIB:.1f} MiB in a million."]


PROGRAMS: dict[str, Command] = {
    "hashcat": HASHCAT, "FFmpeg": FFMPEG, "PyOpenCL": workload("arrays.py", 1 << 17, 4000),
    "in-place loop": ["sh", "-c", '"$0" "$@" >/dev/null && echo exact', IN_PLACE, 64 * MIB,
                      16 * MIB, 6000, 10],
}


def _outcome(command: Command, env: Environment, disturb: Callable[[Running], None] | None,
             kernels: int) -> tuple[str, int, float]:
    """The program's output, the kernels that the last node in use ran, and its seconds."""
    with (platforms.vcl("tcp", [HERE, HERE], platforms.pocl(), grace=2) as platform,
          _running(platform, command, env) as running):
        start = time.monotonic()
        if disturb is not None:
            running.wait_until(lambda: running.kernels_on(0) > kernels // 4)
            disturb(running)
        output = running.result()
        return output, running.kernels_on(0 if disturb is None else 1), time.monotonic() - start


def programs(_settings: Settings) -> Figures:
    """others' programs, whose node is drained, stopped or killed"""
    if not machines.isolated():
        raise BenchError("this needs a network namespace")
    ways: dict[str, tuple[Environment, Callable[[Running], None]]] = {
        "drained": ({}, Running.drain), "SIGTERM": ({}, Running.terminate),
        "killed, under `survive`": (SURVIVE, Running.kill)}
    rows = []
    for name, command in PROGRAMS.items():
        note(f"{name}, to fill the caches and then undisturbed")
        _outcome(command, {}, None, 0)
        expected, kernels, seconds = _outcome(command, {}, None, 0)
        row = [name, f"{seconds:.1f} s"]
        for way, (env, disturb) in ways.items():
            note(f"{name}, {way}")
            output, elsewhere, seconds = _outcome(command, env, disturb, kernels)
            if not expected or output != expected or elsewhere == 0:
                raise BenchError(f"{name}, {way}: it did not move, or its output differs")
            row.append(f"same, {seconds:.1f} s")
        rows.append(row)
    return [table(["program", "undisturbed", *ways], rows)]
