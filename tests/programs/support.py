"""Runs the built programs. CTest passes the build folder and the launcher in the environment."""
import json
import os
import pathlib
import shlex
import subprocess
import tempfile
import unittest

BUILD = pathlib.Path(os.environ["LOOKBACK_BUILD"])
SOURCE = pathlib.Path(__file__).resolve().parents[2]
PROTOCOLS = ("sequential", "conservative", "optimistic", "auto")


def command(ranks, program, flags=""):
    """With no ranks, the program runs without a launcher."""
    launcher = [os.environ["LOOKBACK_MPIEXEC"], "-n", str(ranks)] if ranks else []
    return ["timeout", "-k", "5", "120", *launcher, str(BUILD / program), *shlex.split(flags)]


def run(words, **more):
    return subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False, **more)


class Case(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = pathlib.Path(scratch.name)

    def succeed(self, words):
        done = run(words, cwd=self.folder)
        self.assertEqual(done.returncode, 0, f"{words}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}")
        return done.stdout

    def report(self, ranks, program, flags=""):
        return json.loads(self.succeed(command(ranks, program, f"--json {flags}")))

    def refuse(self, ranks, program, flags, reason):
        done = run(command(ranks, program, flags), cwd=self.folder)
        self.assertNotIn(done.returncode, (0, 124), flags)
        self.assertEqual((done.stdout.count("digest"), done.stderr.count(reason)), (0, 1), done.stderr)
