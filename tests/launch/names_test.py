"""Node lists against real daemons, with names that the name service really resolves."""

import re
import unittest

from hosts import DRIVER, NODES, PRIMES, VCL, WORK, eventually, main, run, serve

KEY = WORK / "key"


class NodeLists(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        run(VCL, "keygen", KEY, check=True)
        cls.daemons = [serve(node, VCL + "d", "--listen", "0.0.0.0", "--key-file", KEY, **DRIVER)
                       for node in NODES]
        log = WORK / "servers.log"
        eventually(lambda: log.read_text().count("listening") == 2, "they served")

    def nodes_used(self, node_list, complaint=""):
        done = run(VCL, "run", PRIMES, VCL_NODES=node_list, VCL_KEY_FILE=str(KEY), check=True)
        self.assertEqual(done.stderr, complaint)
        return sorted(re.findall(r"(?m)^(\S+):7433, ", done.stdout))

    def test_a_range_and_a_host_file_name_both_nodes(self):
        (WORK / "my hosts").write_bytes(b"\xef\xbb\xbfGPU01 slots=4\r\n\r\ngpu02:8 \r\ngpu01\r\n")
        for node_list in "gpu[01-02]", f"@{WORK}/my hosts":
            self.assertEqual(self.nodes_used(node_list), ["gpu01", "gpu02"])

    def test_a_name_with_several_addresses_is_several_nodes(self):
        self.assertEqual(self.nodes_used("pool"), ["10.88.0.11", "10.88.0.12"])

    def test_a_daemon_that_has_several_addresses_is_one_node(self):
        self.assertEqual(self.nodes_used("two-networks"), ["10.88.0.11"])
        self.assertEqual(self.nodes_used("pool,gpu02"), ["10.88.0.11", "gpu02"])

    def test_each_dead_address_of_a_name_is_reported(self):
        refusal = "vcl: error: node {}:7500: nothing listens there: is vcld running?\n"
        complaint = "".join(refusal.format(address) for address in NODES.values())
        self.assertEqual(self.nodes_used("pool:7500,gpu01", complaint), ["gpu01"])


main("ip")
