#!/usr/bin/env python3
"""Runs the commands of a Markdown page, in order, in the current folder. usage: page.py PAGE

| Block | What happens |
|---|---|
| `sh` | It runs in the environment that the last one left, and must succeed unless it ends in `# fails` |
| `dockerfile`, `yaml` | The same for the lines that start with `RUN` or `- run:` |
| `text` | The last commands must have printed each of its lines, in any order. `...` stands for anything |
| Any whose first line is a comment that holds only a file's name | It is saved as that file |
| Any after the line `<!-- not run -->` | Nothing |
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"(?ms)^(<!-- not run -->\n)?```(\w*)\n(.*?)^```$")
FILE_NAME = re.compile(r"(?:/\*|#|!) (\w+\.\w+)(?: \*/)?\n")
STEP = re.compile(r"(?m)^(?:RUN| *- run:) (.*)")


def run(commands: str, environment: dict[str, str]) -> str:
    with tempfile.NamedTemporaryFile() as left:
        script = f"trap 'env -0 >{left.name}' EXIT\n{commands}"
        result = subprocess.run(
            ["timeout", "900", "bash", "-e", "-o", "pipefail", "-c", script],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        environment.clear()
        environment.update(re.findall(r"([^=\0]+)=([^\0]*)\0", os.fsdecode(left.read())))
    if (result.returncode != 0) != commands.endswith("# fails\n"):
        sys.exit(f"{commands}\nended with status {result.returncode}:\n{result.stdout[-3000:]}")
    return result.stdout


def expect(lines: str, output: str) -> None:
    for line in lines.splitlines():
        pattern = ".*".join(map(re.escape, line.split("...")))
        if not re.search(f"(?m)^{pattern}$", output):
            sys.exit(f"The page shows\n{line}\nbut the output was\n{output[-3000:]}")


def main(page: Path) -> None:
    environment, output = dict(os.environ), None
    for is_skipped, language, text in BLOCK.findall(page.read_text()):
        if is_skipped:
            continue
        if name := FILE_NAME.match(text):
            Path(name[1]).write_text(text)
        elif language == "sh":
            output = run(text, environment)
        elif language in ("dockerfile", "yaml"):
            output = run("\n".join(STEP.findall(text)), environment)
        elif language == "text":
            expect(text, output or "")
        else:
            sys.exit(f"This block is neither commands, their output nor a file:\n{text}")
    if output is None:
        sys.exit("The page has no commands.")


main(Path(sys.argv[1]))
