"""Starts the kernfit program, which is installed in this folder. It stands apart so as not to import NumPy."""

import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    # OpenBLAS and NVIDIA's libraries come with other packages, which may be anywhere on the path.
    environment = os.environ | {"KERNFIT_PYTHON_PATH": os.pathsep.join(sys.path)}
    os.execve(os.path.join(os.path.dirname(__file__), "kernfit"), sys.argv, environment)
