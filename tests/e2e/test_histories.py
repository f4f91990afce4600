"""Iceberg's Java library writes and reads while neve maintains: see tests/java/neve."""

import shutil
import subprocess

import pytest

from support.jvm import Programs, iceberg_jars, memory_folder
from support.neve import TIMEOUT_SECONDS


@pytest.fixture(scope="module")
def programs(tmp_path_factory) -> Programs:
    return Programs("neve", iceberg_jars(), tmp_path_factory.mktemp("classes"))


@pytest.fixture
def run_java(programs, shim):
    folder = memory_folder("neve-java-")

    def run(main: str, *arguments: object) -> str:
        command = programs.command(main, folder, *arguments, shim=shim.library)
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=TIMEOUT_SECONDS, check=False)
        print(result.stdout)
        assert result.returncode == 0
        return result.stdout

    yield run
    shutil.rmtree(folder)


def test_java_reads_what_the_model_holds_throughout_random_histories(run_java):
    """C4, C10, R1 to R8, R11 to R17, R19, R20, R22 to R25, E5, E6, O9, M1 to M9, S5."""
    assert "150 histories from seed 1, 0 failed" in run_java("neve.history.Histories", 1, 150)


def test_compaction_always_commits_beside_a_writer_that_deletes_from_its_inputs(run_java):
    """R2, R5, R16, F1, F2, F4: with equality deletes, with position delete files too, and with deletion vectors."""
    assert run_java("neve.live.LiveWriter", 20).count("20 of 20 compactions committed") == 3
