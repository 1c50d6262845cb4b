"""The path that a GPU's bytes take: through pinned memory and the driver."""

import platforms
from latency import MS, Samples, medians_of
from machines import HERE
from report import Figures, table
from settings import Settings, note

BYTES = 256 << 20


def beside_direct(settings: Settings) -> Figures:
    """transfers through the driver, beside those that use a CPU device's memory in place"""
    samples = {direct: Samples() for direct in ("true", "false")}
    for _ in range(2 * settings.rounds):
        for direct, found in samples.items():
            driver = {**platforms.pocl(), "VCL_DIRECT_MEMORY": direct}
            with platforms.vcl("tcp", [HERE], driver) as platform:
                found.add(platform.calls("^(write|read)_64m/"))
    in_place, staged = samples["true"].medians(), samples["false"].medians()
    rows = [[name, f"{in_place[row] / MS:.1f}", f"{staged[row] / MS:.1f}",
             f"{staged[row] / in_place[row]:.2f}"]
            for name, row in (("write", "write_64m"), ("read", "read_64m"))]
    return [table(["64 MiB", "in place, ms", "through the driver, ms", "ratio"], rows),
            medians_of(2 * settings.rounds)]


def on_a_gpu(settings: Settings) -> Figures:
    """transfers and their overlap on a simulated GPU, behind a faster and a slower link"""
    rows = []
    for link, engine in ((None, 0.5e9), (0.25e9, 12e9)):
        note(f"a copy engine of {engine / 1e9} GB/s")
        slower = min(link or engine, engine)
        driver = {"OCL_ICD_VENDORS": str(platforms.BUILD / "tests/paced-vendors"),
                  "PACED_GPU": "nvidia", "PACED_QUIRKS": "lazy_memory needs_flush",
                  "PACED_NS_PER_ITEM": repr(1e9 * BYTES / slower / 250_000),
                  "PACED_COPY_NS_PER_CALL": "10000", "PACED_COPY_NS_PER_BYTE": repr(1e9 / engine)}
        samples = Samples()
        with platforms.vcl_remote(1, driver, link) as platform:
            for _ in range(settings.rounds):
                for which in (1, 2, 4, 7):
                    samples.add(platform.calls(f"^together/{which}/"))
        write, kernel, read, all_three = (samples.medians()[f"together/{which}"]
                                          for which in (1, 2, 4, 7))
        rows.append([f"{link / 1e9} GB/s" if link else "unlimited", f"{engine / 1e9} GB/s",
                     *(f"{100 * BYTES / slower / time:.0f}%" for time in (write, read)),
                     f"{all_three / max(write, kernel, read):.2f}"])
    return [table(["link", "copy engine", "write", "read", "all three"], rows),
            "Simulated. A write and a read of 256 MiB, as parts of the slower speed; and those two "
            "with a kernel as long, on three queues, as a multiple of the longest alone. "
            f"{medians_of(settings.rounds)}"]
