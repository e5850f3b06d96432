"""The cpp blocks of a page of the manual, in order, are one program. Usage: pages.py PAGE SOURCE_FILE"""
import pathlib
import re
import sys


def blocks(page, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), flags=re.M | re.S))


if __name__ == "__main__":
    pathlib.Path(sys.argv[2]).write_text(blocks(pathlib.Path(sys.argv[1]), "cpp"))
