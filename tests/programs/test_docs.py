"""Each page's program prints its output block on any rank count, and the pages' links lead somewhere."""
import re

from pages import blocks
from support import SOURCE, Case, command

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]


class Docs(Case):
    def test_programs_print_what_the_pages_say(self):
        programs = [page for page in PAGES if "int main" in blocks(page, "cpp")]
        self.assertGreater(len(programs), 2)
        for page in programs:
            for ranks in (1, 3):
                self.setUp()
                self.assertEqual(self.succeed(command(ranks, f"tests/page_{page.stem}")), blocks(page, "output"), page)

    def test_the_first_program_is_short(self):
        self.assertLessEqual(blocks(PAGES[0], "cpp").count("\n"), 30)

    def test_links(self):
        for page in PAGES:
            prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.S)
            for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
                self.assertTrue((page.parent / target).exists(), (page, target))
