"""Python environments other than the tests' own."""

import subprocess
import sys
import sysconfig
from pathlib import Path


def new_environment(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return folder / "bin/python"


def without_kgel(folder):
    """It borrows the libraries, which takes no time, but not the link to the checkout."""
    python = new_environment(folder)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert subprocess.run([python, "-P", "-c", "import kgel"], capture_output=True).returncode
    return python


def pip(python, *arguments):
    subprocess.run([sys.executable, "-m", "pip", "--python", python, *arguments], check=True)
