import shutil

import netlists
from support import PROTOCOLS, Case

CIRCUIT = "examples/circuit"


class Circuit(Case):
    def write(self, text):
        (self.folder / "c.blif").write_text(text)

    def test_arithmetic_is_right_and_the_same_everywhere(self):
        self.write(netlists.arithmetic(8))
        for delay in ("zero", "unit", "random"):
            flags = f"c.blif --vectors 100 --delay {delay} --vcd out.vcd"
            period = self.report(0, CIRCUIT, flags + " --check")["period"]
            expected = (self.folder / "out.vcd").read_text()
            vectors = netlists.settled_buses(expected, period, 100)
            self.assertGreater(len({buses["a"] for buses in vectors}), 50)
            for buses in vectors:
                self.assertEqual((buses["sum"], buses["product"]), (buses["a"] + buses["b"], buses["a"] * buses["b"]))
            for ranks, partition in ((1, "block"), (2, "graph"), (3, "cyclic")):
                for protocol in PROTOCOLS:
                    self.report(ranks, CIRCUIT, f"{flags} --protocol {protocol} --partition {partition}")
                    self.assertTrue((self.folder / "out.vcd").read_text() == expected, (delay, ranks, protocol))
            if shutil.which("vcd2fst"):
                self.succeed(["vcd2fst", "out.vcd", "out.fst"])

    def test_buses_are_set_and_read(self):
        self.write(netlists.arithmetic(8))
        self.assertEqual(self.report(2, CIRCUIT, "--set a=0x1f --set b=200 c.blif")["outputs"], {"sum": "0xe7", "product": "0x1838"})

    def test_latches_count(self):
        self.write(".outputs q[0] q[1] one\n.latch d0 q[0] 1\n.latch d1 q[1] re NIL 0\n"
                   ".names q[0] d0\n0 1\n.names q[0] q[1] d1\n01 1\n10 1\n.names one\n1\n")
        for delay in ("zero", "unit", "random"):
            self.assertEqual(self.report(2, CIRCUIT, f"c.blif --vectors 6 --delay {delay}")["outputs"], {"q": "0x3", "one": "0x1"})

    def test_a_wide_cover(self):
        ports = " ".join(f"a[{bit}]" for bit in range(100))
        self.write(f".inputs {ports}\n.outputs f\n.names {ports} f\n{'0' * 99}1 1\n")
        for value, expected in ((1 << 99, "0x1"), (3 << 98, "0x0")):
            self.assertEqual(self.report(0, CIRCUIT, f"c.blif --set a={value}")["outputs"], {"f": expected})

    def test_an_oscillating_loop_is_named(self):
        self.write(".outputs f\n.names ring f\n1 1\n.names ring ring\n0 1\n")
        self.refuse(2, CIRCUIT, "c.blif --delay zero", "the net ring is in a zero-delay loop")
        self.report(2, CIRCUIT, "c.blif --delay unit")
