"""Projects outside the checkout use the library in each of the three ways."""
import os
import re
import shutil
from typing import Set

from support import BUILD, SOURCE, Case, command

CMAKE = os.environ["LOOKBACK_CMAKE"]


class Packaging(Case):
    def build(self, project, *settings):
        shutil.copytree(SOURCE / project, self.folder / "project")
        self.succeed([CMAKE, "-S", "project", "-B", "build", *settings])
        self.succeed([CMAKE, "--build", "build"])

    def consume(self, *settings):
        # The core must need none of the optional dependencies.
        absent = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CLI11", "nlohmann_json", "Catch2", "benchmark")]
        self.build("tests/packaging", *settings, *absent)
        self.assertEqual(self.succeed(command(2, self.folder / "build/consumer")), "4 events, 9 nodes\n")

    def install_consumer(self) -> Set[str]:
        """Returns the installed files, among which the consumer's own licence must be intact."""
        prefix = self.folder / "prefix"
        self.succeed([CMAKE, "--install", "build", "--prefix", prefix])
        self.assertEqual((prefix / "share/doc/consumer/LICENSE").read_text(), (self.folder / "project/main.cpp").read_text())
        return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()}

    def test_installed(self):
        self.succeed([CMAKE, "--install", BUILD, "--prefix", "prefix"])
        self.build("examples/embedded", f"-DCMAKE_PREFIX_PATH={self.folder / 'prefix'}", "-DCMAKE_CXX_FLAGS=-O1")
        lines = {self.succeed(command(ranks, self.folder / "build/embedded")) for ranks in (1, 3)}
        self.assertEqual(len(lines), 1)
        mean, margin, theory = map(float, re.findall(r"\d+\.\d+", lines.pop()))
        self.assertAlmostEqual(mean, theory, delta=2 * margin)

    def test_fetched_from_a_git_url(self):
        for part in ("include", "cmake"):
            shutil.copytree(SOURCE / part, self.folder / "origin" / part)
        for part in ("CMakeLists.txt", "LICENSE"):
            shutil.copy(SOURCE / part, self.folder / "origin")
        git = ["git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for step in (["init"], ["checkout", "-b", "main"], ["add", "."], ["commit", "-m", "A copy"]):
            self.succeed(git + step)
        self.consume(f"-DLOOKBACK_URL={(self.folder / 'origin').as_uri()}")

    def test_as_a_subdirectory(self):
        self.consume(f"-DLOOKBACK_FOLDER={SOURCE}")
        self.assertEqual(self.install_consumer(), {"share/doc/consumer/LICENSE"})

        self.succeed([CMAKE, "-DLOOKBACK_INSTALL=ON", "build"])
        self.assertLess({"share/doc/lookback/LICENSE", "include/lookback/lookback.hpp"}, self.install_consumer())
