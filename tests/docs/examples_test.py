"""Keeps the manual's examples true. docs/development.md has the rules."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import manual
from manual import BUILD, CODE, ROOT, SHELL, Block

# A line is run only if it is made of these, which need nothing but this machine and end by
# themselves.
LOCAL = re.compile(r"(build/bin/)?(mgl-\w+|shoc-\w+|mglc|vcl (run --local|keygen|config))\b"
                   r"|build/examples/|clinfo\b|dot\b|head\b")
SOURCE = re.compile(r"mglc .*?([\w/]+\.cpp)")
LOCAL_VARIABLE = re.compile(r"(MGL_\w+|VCL_(TRACE|LOG|STATS|TRANSPORT|COMPRESSION))=")
# Other machines, and files outside the scratch folder.
ELSEWHERE = re.compile(r"VCL_NODES|--ssh|--slurm|[$`]|\.\./|[\s=<>'\"]/")


def all_blocks():
    return [block for page in manual.pages() for block in manual.blocks_of(page)]


def is_program(block):
    """One that its page compiles and runs."""
    return block.language == "cpp" and "#include <" in block.text and "int main(" in block.text


class Reader:
    """Someone who follows one page, in a folder that has the sample files."""

    def __init__(self, folder):
        self.folder = Path(folder) / "work"
        shutil.copytree(ROOT / "share/examples/programs", self.folder)
        (self.folder / "build").symlink_to(BUILD)
        (self.folder / "share").symlink_to(ROOT / "share")
        (self.folder / "program").symlink_to(BUILD / "examples/saxpy")
        (self.folder / "signal.f32").write_bytes(bytes(4096))
        ours = ("VCL_", "MGL_", "XDG_", "OCL_ICD_")
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(ours)},
            "HOME": folder, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
            "VCL_SETTINGS_FILE": "/dev/null", "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd",
            "POCL_CACHE_DIR": str(BUILD / "tests/pocl-cache"),
            "POCL_WORK_GROUP_SPECIALIZATION": "0"}
        self.program = None  # the last one on the page, until a command compiles it

    def can_run(self, line):
        def is_local(command):
            while command and LOCAL_VARIABLE.match(command[0]):
                command = command[1:]
            text = " ".join(command)
            if source := SOURCE.match(text):
                return self.program or (self.folder / source[1]).exists()
            made_here = text.startswith("./") and (self.folder / command[0]).exists()
            return made_here or LOCAL.match(text)

        return not ELSEWHERE.search(line) and all(map(is_local, manual.commands_of(line)))

    def run(self, line, **variables):
        source = SOURCE.match(line)
        if source and self.program:
            (self.folder / source[1]).write_text(self.program.text)
            self.program = None
        done = subprocess.run(["bash", "-o", "pipefail", "-c", line], cwd=self.folder, text=True,
                              env={**self.environment, **variables}, stdin=subprocess.DEVNULL,
                              capture_output=True, timeout=120, check=False)
        assert done.returncode == 0, f"{line}: status {done.returncode}\n{done.stderr}"
        if printed := re.search(r"# prints (.*)", line):
            assert done.stdout.strip() == printed[1], f"{line}: it prints {done.stdout}"
        return done

    def follow(self, blocks):
        """Returns how many lines were run."""
        count, output = 0, None
        for block in blocks:
            if is_program(block):
                self.program = block
            elif block.language == "output":
                assert output == block.text, f"{block.place}: the output is\n{output}"
            elif block.language == "toml":
                (self.folder / "settings.toml").write_text(block.text)
                warnings = self.run("vcl config", VCL_SETTINGS_FILE="settings.toml").stderr
                assert not warnings, f"{block.place}: {warnings}"
            elif block.language in SHELL:
                lines = filter(self.can_run, manual.lines_of(block))
                outputs = [self.run(line).stdout for line in lines]
                count, output = count + len(outputs), "".join(outputs)
        return count


class Code(unittest.TestCase):
    def test_every_block_is_from_something_that_the_tests_run(self):
        sources = manual.texts_of("share/examples/**/*.c*", "tests/**/*.cpp")
        compiled = [block for page in manual.pages() if "\nmglc " in page.read_text()
                    for block in manual.blocks_of(page) if is_program(block)]
        sources += tuple(block.text for block in compiled)
        blocks = [block for block in all_blocks() if block.language in CODE]
        self.assertGreater(len(blocks), 10)
        self.assertEqual([], [block.place for block in blocks
                              if not any(manual.is_excerpt(block.text, each) for each in sources)])

    def test_cmake_names_only_what_the_tested_projects_use(self):
        used = "".join(manual.texts_of("share/examples/*/CMakeLists.txt", "tests/**/CMakeLists.txt",
                                       "tests/install/*.py"))
        names = {name for block in all_blocks() if block.language == "cmake"
                 for name in re.findall(r"^\w+\(|\b\w+::\w+", block.text, re.MULTILINE)}
        self.assertIn("MGL::mgl", names)
        self.assertEqual([], [name for name in names if name not in used])

    def test_links_lead_to_files(self):
        for page in manual.pages():
            prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
            links = re.findall(r"\]\(([^)#:\s]+)[)#]", prose)
            with self.subTest(page.name):
                self.assertEqual([], [link for link in links if not (page.parent / link).exists()])


class Commands(unittest.TestCase):
    def test_all_name_only_what_exists(self):
        self.assertEqual([], [f"{block.place}: {fault}" for block in all_blocks()
                              if block.language in SHELL for line in manual.lines_of(block)
                              for fault in manual.faults_of(line)])

    def test_those_that_need_only_this_machine_run(self):
        count = 0
        for page in manual.pages():
            with self.subTest(page.name), tempfile.TemporaryDirectory() as folder:
                count += Reader(folder).follow(manual.blocks_of(page))
        print(f"{count} lines were run")
        self.assertGreater(count, 10)


class Checks(unittest.TestCase):
    """The checks above can fail."""

    def test_an_excerpt_may_differ_only_in_layout_and_gaps(self):
        source = "int main() {\n  f(a,\n    b);  // why\n  g();\n  h();\n}"
        self.assertTrue(manual.is_excerpt("f(a, b); /* what */\n\nh();", source))
        for code in ("f(a, c);", "f(a, b);\nh();", "h();\n\ng();", "ain()"):
            self.assertFalse(manual.is_excerpt(code, source), code)

    def test_names_that_do_not_exist_are_found(self):
        line = "VCL_LOG=info VCL_NODEZ=a vcl run --locale 2 -- mgl-sobel --gian=2 && ./dev tset"
        self.assertEqual(["VCL_NODEZ", "--locale", "--gian", "tset"], manual.faults_of(line))
        self.assertEqual(["rnu", "mgl-sobol"], manual.faults_of("vcl rnu | mgl-sobol"))

    def test_a_command_that_fails_or_prints_something_else_is_found(self):
        for blocks in ([Block("", "sh", "mgl-sobel absent.png")],
                       [Block("", "sh", "mgl-sobel --version  # prints 5")],
                       [Block("", "sh", "mgl-sobel --version"), Block("", "output", "5\n")]):
            with tempfile.TemporaryDirectory() as folder, self.assertRaises(AssertionError):
                Reader(folder).follow(blocks)

    def test_nothing_is_run_that_reaches_outside_its_folder_or_stays(self):
        with tempfile.TemporaryDirectory() as folder:
            lines = ["VCL_NODES=a vcl run --local 2 -- clinfo", "vcl run --ssh a -- clinfo", "vcld",
                     "vcl run --local 2 -- hashcat -b", "clinfo && make", "./dev test",
                     "vcl keygen /etc/vcl/key", "clinfo >/tmp/a", "vcl keygen ../../key"]
            self.assertEqual([], list(filter(Reader(folder).can_run, lines)))


if __name__ == "__main__":
    unittest.main()
