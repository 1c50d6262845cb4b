"""Publishing rewrites a page of the manual, so it must change its own part and no other."""

import tempfile
import unittest
from pathlib import Path

import report
from machines import BenchError

PAGE = "a\n<!-- bench one -->\n{}<!-- end -->\nb\n<!-- bench two -->\nkept\n<!-- end -->\n"


class Publishing(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page = self.folder / "page.md"
        self.page.write_text(PAGE.format("old\n"))

    def test_only_the_named_part_is_replaced(self) -> None:
        report.save("one", [report.table(["x", "seconds"], [["name", 1]]), r"a\1"], self.folder)
        report.publish("one", self.folder, self.page)
        table = "| x    | seconds |\n| ---- | ------: |\n| name |       1 |\n"
        self.assertEqual(self.page.read_text(), PAGE.format(table + "\na\\1\n"))

    def test_a_part_with_no_place_is_refused(self) -> None:
        report.save("three", ["text"], self.folder)
        with self.assertRaisesRegex(BenchError, "no place for three"):
            report.publish("three", self.folder, self.page)
        self.assertEqual(self.page.read_text(), PAGE.format("old\n"))


if __name__ == "__main__":
    unittest.main()
