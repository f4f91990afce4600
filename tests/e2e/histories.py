"""Runs many model-based histories, or replays one. `make histories` calls it with the first seed and the count."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support.jvm import Programs, iceberg_jars, memory_folder
from support.shim import Shim


def main(first_seed: int, count: int) -> int:
    tables = memory_folder("neve-histories-")
    with tempfile.TemporaryDirectory() as build:
        programs, shim = Programs("neve", iceberg_jars(), Path(build)), Shim(Path(build))
        command = programs.command("neve.history.Histories", tables, first_seed, count, shim=shim.library)
        try:
            return subprocess.run(command, check=False).returncode
        finally:
            if count > 1:
                shutil.rmtree(tables)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
