"""Each common mistake in a model's shape gives exactly one error, which says what to write."""
import os
import re

from support import SOURCE, Case, run

MODEL = SOURCE / "tests/mistakes/model.cpp"


class Mistakes(Case):
    def errors(self, mistake):
        includes = [f"-I{folder}" for folder in os.environ["LOOKBACK_INCLUDES"].split(":") if folder]
        done = run([os.environ["CXX"], "-std=c++20", "-fsyntax-only", "-DOMPI_SKIP_MPICXX", f"-DMISTAKE={mistake}", *includes, MODEL])
        return [line for line in done.stderr.splitlines() if "error: " in line]

    def test_the_sound_model_compiles(self):
        self.assertEqual(self.errors(0), [])

    def test_each_mistake_has_its_message(self):
        expected = re.findall(r"MISTAKE == (\d+) +// (.*)", MODEL.read_text())
        self.assertEqual(len(expected), 9)
        for mistake, message in expected:
            errors = self.errors(mistake)
            self.assertEqual(len(errors), 1, errors)
            self.assertIn(f"lookback: {message}", errors[0])
