"""Turns the shell blocks that open a page of the manual into a script that checks each command's status.

Usage: python3 guides.py PAGE.md | bash
A command must exit 0, unless it ends in a comment such as "# exits 0 or 1".
"""

import re
import sys
from pathlib import Path

COMMAND = re.compile(r"(?m)^.*<<'END'\n(?s:.*?)^END$|^.+$")


def commands_in(page):
    """The commands above the page's first section heading."""
    opening = Path(page).read_text().partition("\n## ")[0]
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", opening)
    return [command for block in blocks for command in COMMAND.findall(block)]


def script_of(commands):
    lines = []
    for number, command in enumerate(commands, 1):
        comment = re.search(r"# exits ([\d or]+)", command)
        statuses = "|".join(re.findall(r"\d+", comment[1])) if comment else "0"
        lines += [
            f"echo '== {number}'",
            command,
            f'case $? in {statuses}) ;; *) echo "status $?"; exit 1 ;; esac',
        ]
    return "{\n" + "\n".join(lines) + "\n} </dev/null\n"


if __name__ == "__main__":
    print(script_of(commands_in(sys.argv[1])))
