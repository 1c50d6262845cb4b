"""nodes = "auto" against real Avahi daemons, one on each of the test hosts."""

import json
import os
import re
import socket
import sys
import time
import unittest

from hosts import (DRIVER, NODES, PRIMES, VCL, WORK, eventually, main, replace_file, run, serve)

KEY = WORK / "key"
OTHER_KEY = WORK / "other-key"
OPEN_BUS = """<busconfig><listen>unix:path={}</listen><policy context="default"><allow user="*"/>
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""
# Writes down the number of devices, at the start and when it has grown.
SEARCHER = """
import ctypes as c, sys, time
cl, platform, count = c.CDLL("libOpenCL.so.1"), c.c_void_p(), c.c_uint()
cl.clGetPlatformIDs(1, c.byref(platform), None)
cl.clGetExtensionFunctionAddressForPlatform.restype = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p)
find = cl.clGetExtensionFunctionAddressForPlatform(platform, b"clFindNodesVCL")
def count_devices():
    cl.clGetDeviceIDs(platform, c.c_uint64(0xffffffff), 0, None, c.byref(count))
    return count.value
with open(sys.argv[1], "w", buffering=1) as seen:
    print(first := count_devices(), file=seen)
    while count_devices() == first:
        time.sleep(0.2)
        find(platform, None)
    print(count_devices(), file=seen)
"""


def bus(host):
    return {"DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={WORK}/{host or 'head'}.bus"}


def start_avahi(host):
    name = host or "head"
    (WORK / f"{name}.xml").write_text(OPEN_BUS.format(WORK / f"{name}.bus"))
    serve(host, "dbus-daemon", "--nofork", f"--config-file={WORK}/{name}.xml")
    eventually((WORK / f"{name}.bus").exists, "D-Bus listened")
    # Each needs a folder of its own for its process id.
    serve(host, "unshare", "--mount", "sh", "-c",
          'mount -t tmpfs none /run/avahi-daemon && exec avahi-daemon -f "$0" --no-drop-root '
          "--no-chroot --no-rlimits", WORK / "avahi.conf", **bus(host))


def start_daemon(host, port, key, *flags):
    """gpu01 has two addresses, and its daemons serve only one."""
    address = "gpu01" if host == "gpu01" else "0.0.0.0"
    return serve(host, VCL + "d", "--listen", f"{address}:{port}", "--key-file", key, *flags,
                 **DRIVER, **bus(host))


def announcements():
    return run("avahi-browse", "-prtk", "_vcl._tcp", **bus(None)).stdout


DISCOVERING = {"VCL_NODES": "auto", "VCL_KEY_FILE": str(KEY), **bus(None)}


def client(*command, **variables):
    return run(*command, **(DISCOVERING | variables))


class Discovery(unittest.TestCase):
    """gpu01 has our key and one that is not announced; gpu02 has ours and another lab's."""

    @classmethod
    def setUpClass(cls):
        replace_file("/etc/passwd", open("/etc/passwd").read() + "avahi:*:0:0::/:/bin/false\n")
        replace_file("/etc/group", "root:*:0:\navahi:*:0:\n")
        os.makedirs("/run/avahi-daemon")
        (WORK / "avahi.conf").write_text("[server]\nuse-ipv6=no\n")
        for key in KEY, OTHER_KEY:
            run(VCL, "keygen", key, check=True)
        for host in None, *NODES:
            start_avahi(host)
        cls.daemons = [start_daemon("gpu01", 7433, KEY, "--announce"),
                       start_daemon("gpu01", 7500, KEY),
                       start_daemon("gpu02", 7433, OTHER_KEY, "--announce"),
                       start_daemon("gpu02", 7500, KEY, "--announce")]
        eventually(lambda: announcements().count("=;switch") == 3, "three nodes were announced")

    def nodes_used(self, **variables):
        done = client(VCL, "run", PRIMES, **variables)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertIn("The result is right", done.stdout)
        return re.findall(r"(?m)^(\S+:\d+), ", done.stdout)

    def test_the_nodes_that_prove_the_key_are_used_and_the_others_left_out(self):
        self.assertEqual(self.nodes_used(), ["10.88.0.11:7433", "10.88.0.12:7500"])
        status = json.loads(client(VCL, "status", "--json", VCL_KEY_FILE=str(OTHER_KEY)).stdout)
        self.assertEqual([node["name"] for node in status["nodes"]], ["10.88.0.12:7433"])

    def test_listed_nodes_come_first_and_none_twice(self):
        self.assertEqual(self.nodes_used(VCL_NODES="gpu02:7500, Auto"),
                         ["gpu02:7500", "10.88.0.11:7433"])

    def test_nothing_but_the_place_is_announced(self):
        self.assertIn(r"=;switch;IPv4;vcld\032on\032gpu01\0587433;_vcl._tcp;local;gpu01.local;",
                      announcements())
        for line in announcements().splitlines():
            self.assertRegex(line, r'(;local|;\d+;|;"address=10.88.0.11")$')

    def test_false_announcements_cost_only_a_bounded_wait(self):
        with socket.create_server(("10.88.0.1", 7600)):  # it never says a word
            liars = [serve(None, "avahi-publish", "-s", *words, **bus(None)) for words in (
                ("mute", "_vcl._tcp", 7600), ("closed", "_vcl._tcp", 7601),
                ("-H", "nowhere.local", "unresolved", "_vcl._tcp", 7433))]
            for liar in liars:
                self.addCleanup(liar.wait)
                self.addCleanup(liar.kill)
            log = WORK / "servers.log"
            eventually(lambda: "name 'unresolved'" in log.read_text()
                       and "name 'mute'" in log.read_text(), "they were announced")
            start = time.monotonic()
            done = client(VCL, "status", "--json", VCL_CONNECT_TIMEOUT="1.5s")
            # Avahi alone would wait 5 s for the name, and the mute one would never answer.
            self.assertLess(time.monotonic() - start, 6)
            self.assertEqual([node["state"] != "down" for node in json.loads(done.stdout)["nodes"]],
                             [True, True])

    def test_a_node_that_is_killed_is_no_longer_announced(self):
        daemon = start_daemon("gpu01", 7700, OTHER_KEY, "--announce")
        eventually(lambda: ";7700;" in announcements(), "it was announced")
        daemon.kill()
        daemon.wait()
        eventually(lambda: ";7700;" not in announcements(), "it was withdrawn")

    def test_a_running_program_finds_a_node_that_is_announced_later(self):
        seen = WORK / "seen"
        serve(None, VCL, "run", sys.executable, "-c", SEARCHER, seen, **DISCOVERING)
        eventually(lambda: seen.exists() and seen.read_text() == "2\n", "it listed the devices")
        daemon = start_daemon("gpu02", 7800, KEY, "--announce")
        eventually(lambda: seen.read_text() == "2\n3\n", "it found the new node")
        daemon.kill()
        daemon.wait()
        eventually(lambda: ";7800;" not in announcements(), "it was withdrawn")

    def test_a_program_that_finds_none_is_told_why(self):
        run(VCL, "keygen", WORK / "third-key", check=True)
        self.assertRegex(client(VCL, "run", PRIMES, VCL_KEY_FILE=str(WORK / "third-key")).stderr,
                         "no announced node can be used; .*wrong key")
        for variables in bus("absent"), {"PATH": "/nonexistent"}:
            self.assertIn("needs avahi-utils and a running avahi-daemon",
                          client(VCL, "status", **variables).stderr)
        self.assertIn("--announce needs --listen",
                      run(VCL + "d", "--announce", "--key-file", KEY).stderr)


main("ip", "dbus-daemon", "avahi-daemon", "avahi-browse")
