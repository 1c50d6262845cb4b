"""`vcl run --slurm` against Slurm, whose nodes each hand out three paced GPUs."""

import os
import re
import shlex
import shutil
import stat

from hosts import (BUILD, DRIVER, NODES, PRIMES, SLURM_LIBRARIES, VCL, WORK, LaunchTest, eventually,
                   main, run, serve)

SALLOC = "salloc", "--quiet", "--nodes=2"
VCL_SLURM = VCL, "run", "--slurm", "--env", f"TMPDIR={DRIVER['TMPDIR']}"
PACED = {"OCL_ICD_VENDORS": str(BUILD / "tests/paced-vendors"),
         "PACED_NS_PER_ITEM": "1,2,3,4", "PACED_TYPE": "gpu,gpu,gpu,cpu"}
LIST_DEVICES = *VCL_SLURM, "--", "env", "VCL_DEVICE_ORDER=configured", "clinfo", "-l"

# The nodes' names are unknown to the name service.
SETTINGS = f"""
ClusterName=test
SlurmctldHost=head
SlurmUser=root
StateSaveLocation={WORK}/state
SlurmdSpoolDir={WORK}/spool-%n
SlurmctldPidFile={WORK}/slurmctld.pid
SlurmdPidFile={WORK}/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
NodeName=n[01-02] NodeHostname=gpu[01-02] NodeAddr=gpu[01-02] CPUs=4 Gres=gpu:paced:3
PartitionName=all Nodes=ALL Default=YES
"""


def server(name):
    """They act on the name that they are run by, which Debian gives them only on installing."""
    if not (WORK / name).exists():
        (WORK / name).symlink_to(shutil.which(name + "-wlm"))
    return WORK / name


def setUpModule():
    os.environ["SLURM_CONF"] = str(WORK / "slurm.conf")
    plugins = "".join(f"PluginDir={folder}\n" for folder in SLURM_LIBRARIES)
    (WORK / "slurm.conf").write_text(SETTINGS + plugins)
    (WORK / "gres.conf").write_text(f"Name=gpu Type=paced File={WORK}/card[0-2]\n")
    # Left to choose, slurmd wants this machine's control groups, though nothing here uses them.
    (WORK / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    run("mount", "-t", "tmpfs", "none", "/sys/fs/cgroup", check=True)
    for card in range(3):
        os.mknod(WORK / f"card{card}", stat.S_IFCHR, os.makedev(1, 3))
    os.makedirs("/run/munge")
    (WORK / "munge.key").write_bytes(os.urandom(64))
    (WORK / "munge.key").chmod(0o600)
    serve(None, "munged", "--foreground", f"--key-file={WORK}/munge.key",
          f"--seed-file={WORK}/munge.seed")
    eventually(lambda: run("munge", "-n").returncode == 0, "munged served")
    serve(None, server("slurmctld"), "-D")
    for node in NODES:
        serve(node, server("slurmd"), "-D", "-d", server("slurmstepd"))
    eventually(lambda: run("sinfo", "-ho", "%D %t").stdout == "2 idle\n", "the nodes were idle")


def devices_in(listing):
    return re.findall(r"Device #\d+: (.*)", listing)


def batch(*options):
    """The devices that a batch job sees."""
    output = WORK / "batch.out"
    output.write_text("")
    run("sbatch", "--nodes=2", *options, f"--output={output}",
        "--wrap", shlex.join(LIST_DEVICES) + "; echo ended", check=True, **PACED)
    eventually(lambda: "ended" in output.read_text(), "the job ended")
    if not devices_in(output.read_text()):
        raise AssertionError(output.read_text())
    return devices_in(output.read_text())


class Slurm(LaunchTest):
    def test_runs_a_program_on_each_node_and_says_nothing_of_its_own(self):
        done = run(*SALLOC, *VCL_SLURM, "--", PRIMES, check=True)
        self.assert_used_both_nodes(done.stdout)
        self.assertEqual(done.stderr, "")

    def test_sees_only_the_gpus_of_its_job(self):
        *gpus, cpu = devices_in(run("clinfo", "-l", check=True, **PACED).stdout)
        self.assertEqual(len(set(gpus)), 3)
        other = run("salloc", "--no-shell", "--nodelist=n01", "--gres=gpu:1", check=True)
        try:
            done = run(*SALLOC, "--gres=gpu:2", *LIST_DEVICES, check=True, **PACED)
            self.assertEqual(devices_in(done.stdout), [*gpus[1:], cpu, *gpus[:2], cpu])
        finally:
            run("scancel", re.search(r"allocation (\d+)", other.stderr)[1], check=True)
        done = run(*SALLOC, *LIST_DEVICES, check=True, **PACED)
        self.assertEqual(devices_in(done.stdout), [cpu, cpu])

    def test_sees_all_of_them_however_the_job_has_laid_out_its_tasks(self):
        *gpus, cpu = devices_in(run("clinfo", "-l", check=True, **PACED).stdout)
        for options, counts in [("--ntasks-per-node=3 --gpus-per-task=1", (3, 3)),
                                ("--gpus=6 --ntasks-per-gpu=1", (3, 3)),
                                ("--gpus=4 --cpus-per-gpu=1", (3, 1)),
                                ("--gres=gpu:paced:2 --ntasks=4 --cpus-per-task=2", (2, 2)),
                                ("--exclusive --array=7", (3, 3))]:
            with self.subTest(options):
                self.assertEqual(batch(*options.split()),
                                 [name for count in counts for name in (*gpus[:count], cpu)])

    def test_works_from_within_a_step(self):
        done = run(*SALLOC, "srun", "--nodes=1", "--ntasks=1", *VCL_SLURM, "printenv", "VCL_NODES")
        self.assertRegex(done.stdout, r"^gpu01:\d+,gpu02:\d+\n$", done.stderr)

    def test_keeps_a_fresh_key_out_of_sight(self):
        self.check_key_is_hidden(*SALLOC, *VCL_SLURM)

    def in_a_lasting_job(self):
        """Slurm itself would end the daemons when the job ended."""
        granted = run("salloc", "--no-shell", "--nodes=2", check=True)
        job = re.search(r"allocation (\d+)", granted.stderr)[1]
        self.addCleanup(run, "scancel", job)
        return "env", f"SLURM_JOB_ID={job}", "SLURM_JOB_NODELIST=n[01-02]", *VCL_SLURM

    def test_leaves_no_daemon_after_control_c(self):
        self.check_control_c(*self.in_a_lasting_job())

    def test_leaves_no_daemon_when_it_is_killed(self):
        self.check_killing("srun", *self.in_a_lasting_job())

    def test_says_why_it_cannot_start(self):
        for command, cause in [
                (VCL_SLURM, "--slurm needs an allocation"),
                ((*SALLOC, *VCL_SLURM, "--vcld", "/no/vcld"), "vcld is missing on n02"),
                ((*SALLOC, *VCL_SLURM, "--srun-option=--no-such"), "unrecognized option")]:
            done = run(*command, "echo", "ran")
            self.assertEqual((done.returncode, done.stdout), (125, ""))
            self.assertIn(cause, done.stderr)


main("ip", "munged", "slurmctld-wlm", "slurmd-wlm", "srun")
