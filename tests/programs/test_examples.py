import csv
import json

from support import BUILD, PROTOCOLS, Case, command

PHOLD, QUEUEING, EPIDEMIC = (f"examples/{name}" for name in ("phold", "queueing", "epidemic"))
# By side and steps: the checksum and the finish time, from a loop over the steps with no events.
HALO_RESULTS = ((1, 5, "4f747393137e8621", 5.32273960215931),
                (2, 30, "5bf3718146d6aa76", 39.094043628872825),
                (9, 40, "3dcabba94fc331e8", 58.138065241282135))


class Phold(Case):
    def test_one_digest_on_any_rank_count(self):
        for flags in ("--lps 64 --end 20", "--lps 3 --start-events 200 --lookahead 0 --window 0.1 --end 5"):
            expected = self.report(0, PHOLD, flags + " --check")["digest"]
            for ranks, protocol in zip((1, 2, 3, 5, 2, 3), ("optimistic", "conservative", "auto", "optimistic", "optimistic", "sequential")):
                self.assertEqual(self.report(ranks, PHOLD, f"{flags} --protocol {protocol} --partition cyclic")["digest"], expected)
            self.assertNotEqual(self.report(0, PHOLD, flags + " --seed 2")["digest"], expected)

    def test_rollbacks_happen_and_are_traced(self):
        report = self.report(2, PHOLD, "--lps 16 --start-events 64 --lookahead 0 --end 50 --protocol optimistic --horizon 1 --trace t.json")
        self.assertGreater(min(report["events_undone"], len(report["rollbacks_by_cause"])), 0)
        self.assertIn("rollback", {entry["name"] for entry in json.loads((self.folder / "t.json").read_text())})

    def test_summary_and_help(self):
        summary = self.succeed(command(2, PHOLD, "--end 5"))
        for label in ("events per second", "stragglers absorbed", "events undone", "digest"):
            self.assertEqual(summary.count(label), 1)
        self.assertEqual(self.succeed(command(2, PHOLD, "--help")).count("--start-events"), 1)

    def test_a_number_counts_by_its_value(self):
        saved = self.report(0, PHOLD, "--lps 010 --start-events 1e2 --end 010 --checkpoint saved")
        self.assertEqual(saved["digest"], self.report(0, PHOLD, "--lps 10 --start-events 100 --end 10")["digest"])
        flags = "--lps 0xA --start-events 100 --end 10 --resume saved"
        self.assertEqual(self.report(0, PHOLD, flags + " --remote .250")["digest"], saved["digest"])
        self.refuse(0, PHOLD, flags + " --remote 0.2500001", "another model or seed")

    def test_bad_input(self):
        for flags, reason in (("--nonsense", "--nonsense"), ("--lps -1", "-1 is not between"), ("--remote nan", "nan is not a number"),
                              ("--window -1", "the window -1"), ("--end -1", "the end -1"), ("--protocol fast", "fast not in"),
                              ("--memory-limit 1KiB", "memory limit is 1024 bytes"), ("--resume nowhere", "no checkpoint in nowhere"),
                              ("--checkpoint ''", "the path is empty"), ("--resume ''", "the path is empty"),
                              ("--lps 1.5", "1.5 is not a whole number"), ("--end 1e999", "1e999 is not between"),
                              ("--memory-limit 010KiB", "memory limit is 10240 bytes"),
                              ("--checkpoint-every 5", "needs --checkpoint"), ("--trace no/t.json", "cannot write the trace")):
            self.refuse(0, PHOLD, flags, reason)
        self.refuse(3, PHOLD, "--memory-limit 1KiB", "memory limit is 1024 bytes")
        self.refuse(1, PHOLD, f"--seed 1 : -n 1 {BUILD / PHOLD} --seed 2", "ranks disagree on the command line")


class Queueing(Case):
    def test_utilization_is_exact_within_sampling_error_and_the_same_everywhere(self):
        flags = "--stations 16 --jobs 2 --end 10000"
        expected = self.report(0, QUEUEING, flags)
        self.assertAlmostEqual(expected["utilization"], 32 / 47, delta=0.01)
        self.assertAlmostEqual(expected["mean_stay"], 47 / 16, delta=0.05)
        for ranks, protocol in zip((2, 2, 3, 2), PROTOCOLS):
            self.assertEqual(self.report(ranks, QUEUEING, f"{flags} --protocol {protocol} --partition cyclic")["utilization"], expected["utilization"])
        self.assertEqual(self.report(0, QUEUEING, "--stations 8 --jobs 4 --end 500 --check")["check"], "passed")

    def test_the_mean_of_nothing_is_null(self):
        self.assertIsNone(self.report(0, QUEUEING, "--end 0")["mean_stay"])
        self.assertRegex(self.succeed(command(0, QUEUEING, "--end 0")), "\nmean stay +null")


class Torus(Case):
    def test_every_message_arrives_despite_losses(self):
        flags = "--side 4 --messages 50 --buffer 2 --loss 0.02"
        expected = self.report(0, "examples/torus", flags + " --check")
        self.assertEqual((expected["delivered"], expected["in_network"]), (16 * 50, 0))
        self.assertGreater(expected["retransmitted"], 0)
        for ranks, protocol in ((2, "optimistic"), (3, "conservative")):
            self.assertEqual(self.report(ranks, "examples/torus", f"{flags} --protocol {protocol}")["digest"], expected["digest"])


class Halo(Case):
    def test_both_styles_give_the_result_of_a_plain_loop(self) -> None:
        for side, steps, checksum, finish_time in HALO_RESULTS:
            for ranks, flags in ((0, "--protocol sequential"), (0, ""), (3, ""), (2, "--protocol optimistic"), (2, "--style handlers")):
                report = self.report(ranks, "examples/halo", f"--side {side} --steps {steps} {flags}")
                self.assertEqual((report["checksum"], report["finish_time"]), (checksum, finish_time))

    def test_scripts_are_neither_saved_nor_checked(self) -> None:
        self.refuse(2, "examples/halo", "--checkpoint saved", "a coroutine's frame cannot be saved")
        self.refuse(0, "examples/halo", "--check", "nothing to test")


class MachineShop(Case):
    def test_one_machine_works_for_300_of_every_330_minutes(self) -> None:
        parts = self.report(0, "examples/machine_shop", "--machines 1")["parts"]
        self.assertAlmostEqual(parts / 403200, 300 / 330, delta=0.005)
        self.assertEqual(self.report(2, "examples/machine_shop", "--machines 1")["parts"], parts)


class Cellular(Case):
    def test_every_table_gives_one_result_on_any_rank_count(self) -> None:
        flags = "--side 6 --calls 100 --load moving --end 8"
        expected = self.report(0, "examples/cellular", flags + " --check")
        self.assertAlmostEqual(expected["completed"] / (36 * 100 * 8), 1, delta=0.05)
        for ranks, more in ((2, ""), (3, "--table std"), (2, "--table list"), (2, "--protocol optimistic --no-balancing")):
            report = self.report(ranks, "examples/cellular", f"{flags} {more}")
            self.assertEqual((report["checksum"], len(report["seconds_by_rank"])), (expected["checksum"], ranks))
        self.assertEqual(report["moves"], 0)
        self.assertGreater(report["events_undone"], 0)


class Epidemic(Case):
    def test_certain_infection_follows_distance_in_every_mode(self):
        (self.folder / "path.csv").write_text("source,target\r\n70,5\r\n5,900\r\n900,8\r\n5,6\r\n")
        for mode in ("ghost", "global-ghost", "hard-sync", "hard-sync-ghost-link"):
            report = self.report(3, EPIDEMIC, f"--graph path.csv --infect 70 --transmission 1 --recovery 0 --steps 4 --mode {mode}")
            self.assertEqual(report["infected_per_step"], [1, 1, 2, 1, 0])
        self.refuse(2, EPIDEMIC, "--graph path.csv --infect 1", "no node 1 to infect")

    def test_the_report_shows_how_the_file_was_read(self) -> None:
        for name, content, expected in (
                ("r.txt", '"from" "to" "weight"\n"1" 10 20 0.5\n"2" 20 30 1.5\n"3" 30 20 2\n',
                 ["edge-list", 3, 2, {"source": "from", "target": "to", "weight": "weight"}]),
                ("lone.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n3 1\n4 3\n",
                 ["matrix-market", 4, 2, {"source": "row", "target": "column"}]),
                ("weights.mgraph", "3 2 010 2\n1 1 2\n1 1 1 3\n1 1 2\n", ["metis", 3, 2, None])):
            (self.folder / name).write_text(content)
            report = self.report(2, EPIDEMIC, f"--graph {name} --steps 0")
            self.assertEqual([report.get(key) for key in ("format", "nodes", "edges", "columns")], expected)

    def test_flags_settle_what_a_file_leaves_open(self) -> None:
        (self.folder / "contacts.txt").write_text("20\t1\t2\n40\t2\t3\n60\t1\t2\n")
        self.refuse(2, EPIDEMIC, "--graph contacts.txt", "set --columns to")
        report = self.report(0, EPIDEMIC, "--graph contacts.txt --columns 2,3")
        self.assertEqual((report["nodes"], report["edges"], report["columns"]), (3, 2, {"source": 2, "target": 3}))
        (self.folder / "triangle.txt").write_text("3 3\n2 3\n1 3\n1 2\n")
        self.refuse(0, EPIDEMIC, "--graph triangle.txt", "set --format to")
        self.assertEqual(self.report(0, EPIDEMIC, "--graph triangle.txt --format metis")["edges"], 3)

    def test_the_first_case_may_be_a_name(self) -> None:
        (self.folder / "trees.csv").write_text("source,target\nash,birch\nbirch,cedar\n")
        for ranks in (0, 3):
            report = self.report(ranks, EPIDEMIC, "--graph trees.csv --infect birch --transmission 1 --steps 2")
            self.assertEqual(report["infected_per_step"], [1, 2, 0])
        self.refuse(0, EPIDEMIC, "--graph trees.csv --infect 0", "no node 0 to infect")

    def test_one_curve_on_any_rank_count(self):
        flags = "--people 2000 --steps 30 --transmission 0.4"
        expected = self.report(0, EPIDEMIC, flags)["infected_per_step"]
        self.assertGreater(sum(expected), 100)
        self.report(3, EPIDEMIC, f"{flags} --balance --csv curve.csv")
        with open(self.folder / "curve.csv", encoding="utf-8") as curve:
            self.assertEqual([int(row["new_infections"]) for row in csv.DictReader(curve)], expected)
