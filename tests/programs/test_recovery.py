"""Ranks are killed or signalled by process id, and the run must resume to the uninterrupted result."""
import os
import pathlib
import random
import shutil
import signal
import subprocess
import time

import netlists
from support import Case, command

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

    def interrupt(self, flags, ready, wait, how):
        """Signals one rank a while after a file has appeared, and returns the job's status and errors."""
        shutil.rmtree(self.folder / "saved", ignore_errors=True)
        (self.folder / "out.vcd").unlink()
        with subprocess.Popen(command(2, CIRCUIT, f"{FLAGS} --checkpoint saved {flags}"), cwd=self.folder, text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as job:
            while job.poll() is None and not (self.folder / ready).exists():
                time.sleep(0.001)
            time.sleep(wait)
            for rank in random.sample(descendants(job.pid)[-2:], k=min(1, len(descendants(job.pid)) // 3)):
                try:
                    os.kill(rank, how)
                except ProcessLookupError:
                    pass
            errors = job.communicate()[1]
        return job.returncode, errors

    def test_a_killed_run_resumes(self):
        choice = random.Random(1)
        kills = int(os.environ.get("LOOKBACK_KILLS", 4))
        killed = in_writing = 0
        for attempt in range(10 * kills):
            schedule = choice.choice(("--checkpoint-every 3000", "--checkpoint-seconds 0.002"))
            protocol = choice.choice(("optimistic", "conservative", "auto"))
            status, _ = self.interrupt(f"{schedule} --protocol {protocol}", "saved/manifest", choice.uniform(0, 0.1), signal.SIGKILL)
            killed += status != 0
            in_writing += len(list((self.folder / "saved").glob("generation-*"))) > 1
            resumed = self.report(1 + attempt % 3, CIRCUIT, f"{FLAGS} --resume saved --partition cyclic")
            self.assertEqual(self.outcome(resumed), self.expected)
            if killed == kills:
                break
        self.assertEqual(killed, kills)
        print(f"{killed} runs were killed and resumed, {in_writing} of them while a checkpoint was being written")

    def test_sigterm_saves_and_stops(self):
        for _ in range(5):  # a run may end before the signal comes
            status, errors = self.interrupt("", "out.vcd", 0, signal.SIGTERM)
            if "terminated by a signal" in errors:
                break
        self.assertIn("terminated by a signal", errors)
        self.assertNotEqual(status, 0)
        self.assertEqual(self.outcome(self.report(3, CIRCUIT, f"{FLAGS} --resume saved")), self.expected)

    def test_a_finished_run_goes_on_to_a_later_end(self):
        self.report(2, CIRCUIT, f"{FLAGS} --checkpoint saved --end 5000")
        self.refuse(0, CIRCUIT, f"{FLAGS} --checkpoint saved", "holds another run's checkpoint")
        self.refuse(0, CIRCUIT, f"{FLAGS} --resume saved --set a=1", "another model or seed")
        self.refuse(0, CIRCUIT, f"{FLAGS} --resume saved --end 10", "the end 10 is before time 5000")
        self.assertEqual(self.outcome(self.report(3, CIRCUIT, f"{FLAGS} --resume saved --checkpoint ./saved")), self.expected)
