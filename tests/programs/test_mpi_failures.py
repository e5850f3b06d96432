"""A failure of any MPI call, on one rank, ends the job with MPI's own message."""
import re
from typing import Set

from support import SOURCE, Case, command

PROGRAM = "tests/failing_mpi"


def calls_of_the_library() -> Set[str]:
    code = "".join(header.read_text() for header in (SOURCE / "include").rglob("*.hpp"))
    return set(re.findall(r"\b(MPI_[A-Z][a-z_]+)\(", code)) - {"MPI_Abort", "MPI_Error_string"}


class MpiFailures(Case):
    def test_each_call(self) -> None:
        reason = self.succeed(command(0, PROGRAM))
        calls = calls_of_the_library()
        self.assertIn("MPI_Isend", calls)
        for call in sorted(calls):
            with self.subTest(call):
                self.refuse(2, PROGRAM, call, f"lookback: {call} failed: {reason}")
