"""Runs the tutorials, and fills in their outputs and pictures: `make docs`."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

BLOCK = re.compile(r"(```(python|sh)\n(.*?)```\n)(\n```text\n.*?```\n)?", re.DOTALL)


def filled(names, match):
    whole, language, code, output = match.groups()
    with redirect_stdout(printed := StringIO()):
        if language == "python":
            exec(code, names)
        else:
            command = [Path(sys.executable).with_name("csnet"), *shlex.split(code)[1:]]
            print(subprocess.check_output(command, text=True), end="")
    lines = (line.rstrip() for line in printed.getvalue().splitlines())
    return whole + ("\n```text\n{}\n```\n".format("\n".join(filter(None, lines))) if output else "")


for page in sorted(Path(__file__).resolve().parent.glob("tutorial-*.md")):
    with TemporaryDirectory() as folder, chdir(folder):
        text = BLOCK.sub(partial(filled, {}), page.read_text(encoding="utf-8"))
        page.write_text(text, encoding="utf-8")
        for picture in re.findall(r"\((\S+\.png)\)\n", text):
            shutil.copy(next(Path().rglob(picture)), page.parent)
