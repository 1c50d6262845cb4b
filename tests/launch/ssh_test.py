"""`vcl run --ssh` against OpenSSH's server."""

import os
import shutil
import signal

from hosts import (DRIVER, HOME, NODES, PRIMES, VCL, WORK, LaunchTest, Terminal, eventually,
                   hosts_with_daemons, ip, main, processes, run, running, serve)

SSH = HOME / ".ssh"


def vcl_ssh(hosts="gpu[01-02]", *options):
    variables = [word for name, value in DRIVER.items() for word in ("--env", f"{name}={value}")]
    return VCL, "run", "--ssh", hosts, *variables, *options


def setUpModule():
    os.makedirs(SSH)
    os.makedirs("/run/sshd")
    for key in WORK / "host-key", SSH / "id_ed25519":
        run("ssh-keygen", "-t", "ed25519", "-N", "", "-f", key, check=True)
    shutil.copy(SSH / "id_ed25519.pub", SSH / "authorized_keys")
    (SSH / "known_hosts").write_text("* " + (WORK / "host-key.pub").read_text())
    (SSH / "config").write_text(
        "Host nickname\n HostName gpu02\n Port 2222\n RequestTTY force\n RemoteCommand tmux\n"
        "Host *\n KexAlgorithms curve25519-sha256\n")
    (HOME / ".bashrc").write_text("printf 'Welcome, with no line break'; echo noise >&2\n")
    (WORK / "sshd_config").write_text(
        f"HostKey {WORK}/host-key\nPort 22\nPort 2222\nPidFile none\nStrictModes no\n"
        "PasswordAuthentication no\nKbdInteractiveAuthentication no\n")
    for node in NODES:
        serve(node, shutil.which("sshd"), "-D", "-e", "-f", WORK / "sshd_config")
    for node in NODES:
        eventually(lambda: run("ssh", node, "true").returncode == 0, f"{node} took a login")


class Ssh(LaunchTest):
    def test_runs_a_program_on_each_host_and_says_nothing_of_its_own(self):
        done = run(*vcl_ssh(), "--", PRIMES, check=True)
        self.assert_used_both_nodes(done.stdout)
        self.assertEqual(done.stderr, "")

    def test_takes_host_files_ports_and_the_aliases_of_ssh(self):
        (WORK / "hostfile").write_text("root@gpu01 slots=2 port=2222\r\n")
        done = run(*vcl_ssh(f"nickname,@{WORK}/hostfile", "--port", "7500"), "--",
                   "printenv", "VCL_NODES")
        self.assertEqual((done.stdout, done.stderr), ("gpu02:7500,gpu01:7500\n", ""))

    def test_uses_the_address_that_it_reached_of_a_name_with_several(self):
        done = run(*vcl_ssh("pool:2222"), "--", "printenv", "VCL_NODES")
        self.assertRegex(done.stdout, r"^10\.88\.0\.1[12]:\d+\n$")

    def test_passes_no_text_through_a_shell(self):
        text = f"a 'b' \"c\" \\ $(touch {WORK}/ran) `touch {WORK}/ran`; touch ran !*"
        daemon = WORK / text.replace("/", "_") / "vcld"
        os.makedirs(daemon.parent)
        daemon.symlink_to(VCL + "d")
        terminal = Terminal(*vcl_ssh("gpu01", "--vcld", str(daemon), "--env", "TEXT"), "--",
                            "sh", "-c", 'printf "%s\\n" "$0"; read _', text, TEXT=text + "\nmore")
        terminal.expect(text + "\r\n")
        self.assertIn(f"{daemon}\0--launched\0", processes().values())
        workers = [processes("environ")[pid] for pid in running("vcld")]
        self.assertIn(f"\0TEXT={text}\nmore\0", "".join(workers))
        terminal.type("\n")
        self.assertEqual(terminal.wait(), 0)
        for host in "gpu01;touch${IFS}ran", "-oProxyCommand=touch", "$(true)@gpu01":
            done = run(VCL, "run", f"--ssh={host}", "true")
            self.assertEqual(done.returncode, 125)
            self.assertRegex(done.stderr, "^vcl: --ssh: '.*' (is|does) not .*\n$")
        self.assertEqual(list(WORK.rglob("ran")), [])

    def test_keeps_a_fresh_key_out_of_sight(self):
        self.check_key_is_hidden(*vcl_ssh())

    def test_leaves_no_daemon_after_control_c(self):
        self.check_control_c(*vcl_ssh())

    def test_leaves_no_daemon_after_control_c_while_it_starts(self):
        terminal = Terminal(*vcl_ssh("gpu01,10.88.0.99"), "true")
        eventually(hosts_with_daemons, "the first had started")
        terminal.type("\x03")
        self.assertIn(terminal.wait(), (-signal.SIGINT, 125))
        eventually(lambda: not hosts_with_daemons() and not running("ssh"), "all had gone")

    def test_leaves_no_daemon_behind_a_connection_that_is_shared_and_stays(self):
        shared = [f"--ssh-option=Control{option}"
                  for option in ("Master=auto", f"Path={WORK}/master-%h", "Persist=yes")]
        for _ in "making it", "using it":
            self.check_control_c(*vcl_ssh(), *shared)
            self.assertEqual(hosts_with_daemons(), set())
        for node in NODES:
            run("ssh", "-S", f"{WORK}/master-{node}", "-O", "exit", node, check=True)

    def test_leaves_no_daemon_when_it_is_killed(self):
        self.check_killing("ssh", *vcl_ssh())

    def test_a_daemon_that_is_cut_off_ends_and_one_whose_run_is_stopped_does_not(self):
        terminal = Terminal(*vcl_ssh(), "sh", "-c", "echo up; read _", VCL_NODE_TIMEOUT="2s")
        terminal.expect("up\r")
        os.kill(terminal.pid, signal.SIGSTOP)
        ip("link set gpu02 nomaster")
        try:
            eventually(lambda: "gpu02" not in hosts_with_daemons(), "gpu02's daemon gave up")
            self.assertEqual(hosts_with_daemons(), {"gpu01"})
        finally:
            ip("link set gpu02 master switch")
            os.kill(terminal.pid, signal.SIGCONT)
        terminal.type("\n")
        self.assertEqual(terminal.wait(), 0)

    def test_names_each_host_that_fails_and_why(self):
        for options, cause in [
                (("gpu01,nowhere",), "nowhere: ssh: Could not resolve hostname nowhere"),
                (("gpu01,gpu02:23",), "gpu02 port 23: Connection refused"),
                (("gpu01,nobody@gpu02",), "gpu02: nobody@gpu02: Permission denied"),
                (("gpu02", "--vcld", "/no/vcld"), "gpu02: vcld is missing; install it there"),
                (("gpu02", "--port", "22"), "gpu02: vcld: error: cannot listen on 10.88.0.12:22"),
                (("gpu01,nowhere", "--min-nodes", "2"), "asks for 2, and there are 1")]:
            done = run(*vcl_ssh(*options), "echo", "ran")
            self.assertEqual((done.returncode, done.stdout), (125, ""))
            self.assertIn(cause, done.stderr)
            self.assertEqual(hosts_with_daemons(), set())

    def test_goes_on_without_a_host_if_it_may(self):
        done = run(*vcl_ssh("nowhere,gpu01", "--min-nodes", "1"), "printenv", "VCL_NODES")
        self.assertRegex(done.stdout, r"^gpu01:\d+\n$")
        self.assertIn("no daemon started on nowhere; going on with the rest", done.stderr)

    def test_asks_about_unknown_hosts_one_at_a_time(self):
        self.check_control_c(*vcl_ssh(), f"--ssh-option=UserKnownHostsFile={WORK}/new",
                             "--ssh-option=ControlMaster=auto", "--ssh-option=ControlPersist=yes",
                             f"--ssh-option=ControlPath={WORK}/asked-%h", questions=2)


main("ip", "ssh", "sshd")
