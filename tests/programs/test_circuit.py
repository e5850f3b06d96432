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

    def test_gates_without_delay_show_no_glitch(self) -> None:
        self.write(netlists.arithmetic(8))
        report = self.report(0, CIRCUIT, "c.blif --vectors 50 --delay zero --vcd out.vcd")
        times = [int(line[1:]) for line in (self.folder / "out.vcd").read_text().splitlines() if line.startswith("#")]
        self.assertEqual(times, [vector * report["period"] for vector in range(50)])
        self.assertLess(report["events_committed"], self.report(0, CIRCUIT, "c.blif --vectors 50")["events_committed"])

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

    def expect(self, text: str, flags: str, **outputs: int) -> None:
        """The outputs must not depend on the delays."""
        self.write(text)
        for delay in ("zero", "unit", "random"):
            found = self.report(0, CIRCUIT, f"c.blif {flags} --delay {delay}")["outputs"]
            self.assertEqual(found, {name: hex(value) for name, value in outputs.items()}, (text, delay))

    def test_a_clock_is_found_among_the_inputs(self) -> None:
        for logic, latch in (("", "re c"), ("", "fe c"), (".names c k\n1 1\n", "re k"), (".names c k\n0 1\n", "re k"),
                             (".names c k\n0 1\n", "fe k"), (".clock other\n", "re c")):
            self.expect(".inputs c\n" + logic + netlists.counter(latch), "--vectors 3", q=3)
        report = self.report(2, CIRCUIT, "c.blif")
        self.assertEqual(report["clocks"], ["c"])
        self.refuse(0, CIRCUIT, "c.blif --set c=1", "c is a clock and cannot be set")

    def test_a_clock_is_told_from_its_enable(self) -> None:
        gated = ".inputs {0} en\n.names {0} en k\n11 1\n" + netlists.counter("re k")
        self.expect(gated.format("c"), "--vectors 3 --set en=1", q=3)
        self.expect(gated.format("c"), "--vectors 3 --set en=0", q=0)
        self.refuse(0, CIRCUIT, "c.blif", "line 5: cannot tell which input is the clock of q[0] (c, en)")
        self.write(gated.format("clk"))
        self.assertEqual(self.report(0, CIRCUIT, "c.blif")["clocks"], ["clk"])
        self.expect(".inputs c en\n.latch en held al c 0\n.names c held k\n11 1\n" + netlists.counter("re k"),
                    "--vectors 3 --set en=1", q=3)
        self.expect(".inputs d en\n.outputs q\n.latch d q ah en 0\n", "--set d=1 --set en=1", q=1)

    def test_a_clock_may_be_a_bit_of_a_bus(self) -> None:
        self.expect(".inputs io[0] io[1]\n.outputs q\n.latch io[1] q re io[0] 0\n", "--set io=2", q=1)
        self.refuse(0, CIRCUIT, "c.blif --set io=3", "io[0] is a clock and cannot be set")

    def test_derived_clocks_do_not_race(self) -> None:
        late = ".names clk k1\n0 1\n.names k1 k2\n1 1\n.names k2 k\n0 1\n"
        shift = ".outputs q[0] q[1] q[2]\n.latch $true q[0] re clk 0\n.latch q[0] q[1] re k 0\n.latch q[1] q[2] re clk 0\n"
        self.expect(".inputs clk\n" + late + shift, "--vectors 2", q=3)
        ripple = "".join(f".outputs q[{bit}]\n.names q[{bit}] n{bit}\n0 1\n.latch n{bit} q[{bit}] fe {clock} 0\n"
                         for bit, clock in enumerate(("clk", "q[0]", "q[1]", "q[2]")))
        self.expect(".inputs clk\n" + ripple, "--vectors 8", q=8)
        self.expect(".inputs clk\n.outputs q\n.names q n\n0 1\n.latch n m al clk 0\n.latch m q ah clk 0\n", "--vectors 5", q=1)

    def test_a_bus_counts_from_its_lowest_index(self) -> None:
        def copy(inputs: tuple[int, ...], outputs: tuple[int, ...]) -> str:
            return "".join(f".inputs a[{a}]\n.outputs y[{y}]\n.names a[{a}] y[{y}]\n1 1\n" for a, y in zip(inputs, outputs))

        self.expect(copy((1, 2), (0, 1)), "--set a=1", y=1)
        self.expect(copy((-2, -1, 0), (5, 6, 7)), "--set a=6", y=6)
        self.expect(copy((4, 6), (1, 4)), "--set a=4", y=8)
        self.refuse(0, CIRCUIT, "c.blif --set a=2", "does not fit")
        self.expect(copy((2, 1), (0, 1)), "--set a=1", y=2)
        self.expect("# Generated by Yosys 0.23\n" + copy((2, 1), (0, 1)), "--set a=1", y=1)

    def test_an_undriven_net_may_reach_no_output(self) -> None:
        self.expect(".inputs a\n.outputs y\n.names a y\n1 1\n.names gone alias\n1 1\n.latch alias q re lost\n", "--set a=1", y=1)

    def test_directives_that_leave_the_logic_alone_are_skipped(self) -> None:
        self.expect(".inputs a\n.outputs y\n.area 4\n.delay a INV 1 1 1 1 1 1\n.wire_load_slope 0.2\n.wire 1 2\n"
                    ".default_input_arrival 0 0\n.output_load y 2\n.start_kiss\n.i 1\n0 s s 1\n.end_kiss\n"
                    '.names a n\n1 1\n.cname one\n.attr src "a.v:1"\n.param P 1\n.conn n y\n'
                    ".exdc\n.inputs a\n.outputs y\n.names a y\n0 1\n.end\n", "--set a=1", y=1)

    def test_a_hierarchy_is_flattened(self) -> None:
        self.expect(".model half\n.inputs a b spare\n.outputs s c\n.gate $_XOR_ A=a B=b Y=s\n.subckt $_AND_ A=a B=b Y=c\n.end\n"
                    ".model bit\n.inputs c in\n.outputs q out\n.subckt half a=q b=in s=n c=out\n.latch n q re c 0\n.end\n"
                    ".model top\n.inputs tick\n.outputs q[0] q[1] q[2]\n.subckt bit c=tick in=$true q=q[0] out=c0\n"
                    ".subckt bit c=tick in=c0 q=q[1] out=c1\n.subckt bit c=tick in=c1 q=q[2]\n.end\n"
                    ".model unused\n.inputs a\n.outputs b\n.blackbox\n.end\n", "--vectors 6", q=6)

    def test_every_flip_flop_and_latch_of_yosys(self) -> None:
        cells = netlists.storage_cells()
        text = ".inputs C D E R S L AD\n"
        for bit, (cell, levels) in enumerate(cells):
            ports = set(levels) - {"V"} | (set() if "_SR_" in cell else {"D"}) | ({"AD"} if "L" in levels else set())
            text += f".outputs q[{bit}]\n.subckt {cell} Q=q[{bit}] {' '.join(f'{port}={port}' for port in sorted(ports))}\n"
        self.write(text)
        for ranks, delay, protocol in ((0, "zero", "sequential --check"), (2, "unit", "conservative"), (2, "random", "optimistic")):
            flags = f"c.blif --vectors 100 --delay {delay} --protocol {protocol} --vcd out.vcd"
            report = self.report(ranks, CIRCUIT, flags)
            self.assertEqual(report["latches_assumed_zero"], len(cells))
            stored = [0] * len(cells)
            for buses in netlists.settled_buses((self.folder / "out.vcd").read_text(), report["period"], 100):
                stored = [netlists.stored_after(*cell, old, buses) for cell, old in zip(cells, stored)]
                self.assertEqual([buses["q"] >> bit & 1 for bit in range(len(cells))], stored)
        self.report(0, CIRCUIT, f"{flags} --checkpoint saved --end {50 * report['period'] + 1}")
        self.assertEqual(self.report(2, CIRCUIT, f"{flags} --resume saved")["digest"], report["digest"])

    def test_only_an_asynchronous_reset_acts_without_a_clock_edge(self) -> None:
        self.expect(".inputs r\n.outputs now never\n.subckt $_DFF_PN1_ C=$false D=$false R=r Q=now\n"
                    ".subckt $_SDFF_PN1_ C=$false D=$false R=r Q=never\n", "--set r=0", now=1, never=0)
