"""Ranks are killed or signalled by process id, and the run must resume to the uninterrupted result."""
import contextlib
import os
import pathlib
import random
import shutil
import signal
import subprocess
import time
from typing import Callable, List, Tuple

import netlists
from support import SOURCE, Case, command, run

CIRCUIT = "examples/circuit"
FLAGS = "c.blif --delay random --vectors 600 --vcd out.vcd"


def descendants(pid):
    """The processes below one that this test has started."""
    try:
        children = [int(child) for task in pathlib.Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()]
    except OSError:
        return []
    return [each for child in children for each in [child, *descendants(child)]]


class Recovery(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "c.blif").write_text(netlists.arithmetic(12))
        self.expected = self.outcome(self.report(0, CIRCUIT, FLAGS))

    def outcome(self, report):
        return report["digest"], report["events_committed"], hash((self.folder / "out.vcd").read_bytes())

    def interrupt(self, flags: str, ready: str, send: Callable[[List[int]], None]) -> Tuple[int, str]:
        """Once a file has appeared, calls `send` with the launcher and the ranks. Returns the job's status and errors."""
        shutil.rmtree(self.folder / "saved", ignore_errors=True)
        (self.folder / "out.vcd").unlink()
        with subprocess.Popen(command(2, CIRCUIT, f"{FLAGS} --checkpoint saved {flags}"), cwd=self.folder, text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as job:
            while job.poll() is None and not (self.folder / ready).exists():
                time.sleep(0.001)
            processes = descendants(job.pid)
            with contextlib.suppress(ProcessLookupError):
                if len(processes) >= 3:
                    send(processes)
            errors = job.communicate()[1]
        return job.returncode, errors

    def in_writing(self) -> bool:
        """Whether a new generation has been begun and the old one not yet removed."""
        return len(list((self.folder / "saved").glob("generation-*"))) > 1

    def kill_in_writing(self, processes: List[int]) -> None:
        """Stops both ranks for each look at the folder, so that what was seen is what the kill leaves."""
        while True:
            for rank in processes[-2:]:
                os.kill(rank, signal.SIGSTOP)
            time.sleep(0.002)
            how = signal.SIGKILL if self.in_writing() else signal.SIGCONT
            for rank in processes[-2:]:
                os.kill(rank, how)
            if how == signal.SIGKILL:
                return
            time.sleep(0.002)

    def test_a_killed_run_resumes(self):
        choice = random.Random(1)
        kills = int(os.environ.get("LOOKBACK_KILLS", 4))
        killed = in_writing = 0

        def kill_at_random(processes: List[int]) -> None:
            time.sleep(choice.uniform(0, 0.1))
            os.kill(choice.choice(processes[-2:]), signal.SIGKILL)

        for attempt in range(10 * kills):
            schedule = choice.choice(("--checkpoint-every 3000", "--checkpoint-seconds 0.002"))
            protocol = choice.choice(("optimistic", "conservative", "auto"))
            status, _ = self.interrupt(f"{schedule} --protocol {protocol}", "saved/manifest",
                                       kill_at_random if in_writing else self.kill_in_writing)
            killed += status != 0
            in_writing += status != 0 and self.in_writing()
            resumed = self.report(1 + attempt % 3, CIRCUIT, f"{FLAGS} --resume saved --partition cyclic")
            self.assertEqual(self.outcome(resumed), self.expected)
            if killed >= kills and in_writing:
                break
        self.assertGreaterEqual(killed, kills)
        self.assertGreater(in_writing, 0)
        print(f"{killed} runs were killed and resumed, {in_writing} of them while a checkpoint was being written")

    def test_sigterm_saves_and_stops(self):
        for _ in range(5):  # a run may end before the signal comes
            status, errors = self.interrupt("", "out.vcd", lambda processes: os.kill(processes[-1], signal.SIGTERM))
            if "terminated by a signal" in errors:
                break
        self.assertIn("terminated by a signal", errors)
        self.assertNotEqual(status, 0)
        self.assertEqual(self.outcome(self.report(3, CIRCUIT, f"{FLAGS} --resume saved")), self.expected)

    def test_a_run_says_beforehand_what_a_resume_would_start_from(self) -> None:
        said = run(command(2, CIRCUIT, f"{FLAGS} --checkpoint saved --checkpoint-every 3000 --end 5000"), cwd=self.folder).stderr
        resume = "circuit: a resume from the checkpoint in saved would start at time"
        self.assertEqual(said.splitlines(), ["circuit: there is no checkpoint in saved to resume from yet", f"{resume} 3000", f"{resume} 5000"])
        said = run(command(0, CIRCUIT, f"{FLAGS} --resume saved --checkpoint later --end 6000"), cwd=self.folder).stderr
        self.assertEqual(said.splitlines(), [f"{resume} 5000", f"{resume} 6000".replace("saved", "later")])

    def test_a_finished_run_goes_on_to_a_later_end(self):
        self.report(2, CIRCUIT, f"{FLAGS} --checkpoint saved --end 5000")
        self.refuse(0, CIRCUIT, f"{FLAGS} --checkpoint saved", "holds another run's checkpoint")
        self.refuse(0, CIRCUIT, f"{FLAGS} --resume saved --set a=1", "another model or seed")
        self.refuse(0, CIRCUIT, f"{FLAGS} --resume saved --end 10", "the end 10 is before time 5000")
        self.assertEqual(self.outcome(self.report(3, CIRCUIT, f"{FLAGS} --resume saved --checkpoint ./saved")), self.expected)


class Files(Case):
    FLAGS = "--vectors 12 --vcd half.vcd"

    def setUp(self) -> None:
        super().setUp()
        self.fixture = SOURCE / "tests/fixtures/circuit-1"
        self.netlist = (self.fixture / "half.blif").read_text()
        (self.folder / "half.blif").write_text(self.netlist)

    def test_an_input_counts_by_its_content(self) -> None:
        self.report(2, CIRCUIT, f"half.blif {self.FLAGS} --checkpoint saved --end 30")
        (self.folder / "half.blif").write_text(self.netlist.replace("11 1", "00 1"))
        self.refuse(2, CIRCUIT, f"half.blif {self.FLAGS} --resume saved", "another model or seed")
        (self.folder / "renamed.blif").write_text(self.netlist)
        resumed = self.report(2, CIRCUIT, f"renamed.blif {self.FLAGS} --resume saved")
        self.assertEqual(resumed["digest"], self.report(0, CIRCUIT, "renamed.blif --vectors 12")["digest"])

    def test_no_output_overwrites_another_file_of_the_run(self) -> None:
        (self.folder / "soft").symlink_to("half.blif")
        (self.folder / "dangling").symlink_to("new")
        os.link(self.folder / "half.blif", self.folder / "hard")
        for flags in ("--vcd half.blif", "--vcd soft", "--vcd hard", "--vcd none/../half.blif", "--trace ./half.blif",
                      "--vcd new --trace dangling", "--vcd new --checkpoint new/", "--trace saved/manifest --checkpoint saved",
                      "--vcd saved/generation-1/share-0 --resume saved"):
            self.refuse(0, CIRCUIT, f"half.blif {flags}", "would overwrite")
        self.assertEqual((self.folder / "half.blif").read_text(), self.netlist)
        self.report(0, CIRCUIT, "half.blif --vcd saved/half.vcd --trace saved/trace.json --checkpoint saved")

    def test_the_epidemic_keeps_its_network(self) -> None:
        (self.folder / "edges.csv").write_text("1,2\n")
        self.refuse(2, "examples/epidemic", "--graph edges.csv --csv ./edges.csv", "would overwrite")
        self.assertEqual((self.folder / "edges.csv").read_text(), "1,2\n")

    def test_a_checkpoint_of_format_1_continues_its_output(self) -> None:
        """Never regenerate the fixture: every later version must open it as it is."""
        whole = self.report(0, CIRCUIT, "half.blif --vectors 12 --vcd whole.vcd")
        shutil.copytree(self.fixture, self.folder, dirs_exist_ok=True)
        self.report(3, CIRCUIT, f"half.blif {self.FLAGS} --resume saved --end 35")
        self.refuse(0, CIRCUIT, f"half.blif {self.FLAGS}", "which this run would overwrite")
        self.report(2, CIRCUIT, f"half.blif {self.FLAGS} --resume saved --checkpoint saved --end 40")
        resumed = self.report(0, CIRCUIT, f"half.blif {self.FLAGS} --resume saved")
        self.assertEqual((resumed["outputs"], resumed["events_committed"]), (whole["outputs"], whole["events_committed"]))
        self.assertCountEqual(*((self.folder / name).read_text().splitlines() for name in ("half.vcd", "whole.vcd")))


class ReleasedCheckpoints(Case):
    """Version 0.1.0 wrote these on 2 ranks. Never regenerate them."""

    def resume(self, fixture: str, program: str, flags: str, halfway: int, end: int) -> dict:
        """Goes through a checkpoint of the present format on the way."""
        shutil.copytree(SOURCE / "tests/fixtures" / fixture, self.folder / fixture)
        self.report(3, f"examples/{program}", f"{flags} --resume {fixture} --checkpoint {fixture} --end {halfway}")
        return self.report(0, f"examples/{program}", f"{flags} --resume {fixture} --end {end}")

    def test_phold(self) -> None:
        for fixture, window, digest in (("phold-1", 0, "8762223e9cd4442a"), ("phold-window-1", 0.5, "79c66e0d40f24b08")):
            resumed = self.resume(fixture, "phold", f"--lps 4 --start-events 2 --window {window}", 10, 20)
            self.assertEqual(resumed["digest"], digest)

    def test_queueing(self) -> None:
        resumed = self.resume("queueing-1", "queueing", "--stations 4 --jobs 3", 20, 50)
        self.assertEqual(resumed["digest"], "4aec5b3da753d311")
        self.assertAlmostEqual(resumed["mean_stay"], 3.6447056895317695)
        self.assertAlmostEqual(resumed["utilization"], 0.78866662876701)

    def test_circuit(self) -> None:
        """Version 0.1.0 gave this netlist's clock random data, and took each index of a bus as its bit."""
        shutil.copy(SOURCE / "tests/fixtures/circuit-clock-1/count.blif", self.folder)
        resumed = self.resume("circuit-clock-1/saved", "circuit", "count.blif --vectors 40 --set a=2", 400, 840)
        self.assertEqual((resumed["digest"], resumed["inputs"], resumed["outputs"], resumed["read_as_version"]),
                         ("41bba8032c3470cc", {"a": "0x2", "a[-1]": "0x0", "clk": "0x0"}, {"q": "0x6", "y": "0x0"}, "0.1.0"))
        self.report(0, CIRCUIT, "count.blif --checkpoint fresh --end 10")
        self.assertEqual(self.report(0, CIRCUIT, "count.blif --resume fresh")["clocks"], ["clk"])
        self.refuse(0, CIRCUIT, "count.blif --resume fresh --netlist-of-0.1.0 count.blif", "sets this flag itself")

    def test_a_circuit_whose_clock_and_data_tie(self) -> None:
        shutil.copy(SOURCE / "tests/fixtures/circuit-race-1/race.blif", self.folder)
        resumed = self.resume("circuit-race-1/saved", "circuit", "race.blif --vectors 60", 200, 540)
        self.assertEqual(resumed["digest"], "7961680e55a794a6")

    def test_torus(self) -> None:
        """Ties keep the order of version 0.1.0, so these are its results, and a fresh run has others."""
        resumed = self.resume("torus-1", "torus", "--side 2 --messages 30 --loss 0.05", 20, 400)
        self.assertEqual((resumed["digest"], resumed["created"], resumed["delivered"]), ("390ff5f27ab06d8c", 264, 119))
        self.assertAlmostEqual(resumed["mean_latency"], 14.067226890756302)
