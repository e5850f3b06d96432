"""Each common mistake in a model's shape gives exactly one error, which says what to write."""
import os
import re

from support import SOURCE, Case, run

MODEL = SOURCE / "tests/mistakes/model.cpp"


class Mistakes(Case):
    def compile(self, *arguments):
        includes = [f"-I{folder}" for folder in os.environ["LOOKBACK_INCLUDES"].split(":") if folder]
        done = run([os.environ["CXX"], "-std=c++23", "-DOMPI_SKIP_MPICXX", *includes, *arguments])
        return [line for line in done.stderr.splitlines() if "error: " in line]

    def errors(self, mistake):
        return self.compile("-fsyntax-only", "-include", self.folder / "all.hpp", f"-DMISTAKE={mistake}", MODEL)

    def test_the_sound_model_compiles_and_each_mistake_has_its_message(self):
        (self.folder / "all.hpp").write_text("#include <lookback/graph.hpp>\n#include <lookback/lookback.hpp>\n")
        self.assertEqual(self.compile("-x", "c++-header", self.folder / "all.hpp", "-o", self.folder / "all.hpp.gch"), [])
        self.assertEqual(self.errors(0), [])
        expected = re.findall(r"MISTAKE == (\d+) +// (.*)", MODEL.read_text())
        self.assertEqual(len(expected), 15)
        for mistake, message in expected:
            errors = self.errors(mistake)
            self.assertEqual(len(errors), 1, errors)
            self.assertIn(f"lookback: {message}", errors[0])
