"""`maintain` does what is needed and no more; `plan` and `--dry-run` say so without doing it."""

import pytest

from support.audit import preserved
from support.java import delete_by_equality, delete_by_position
from support.lake import EXPIRE_ALL, MAINTAIN_ALL, simple_rows
from support.neve import FAILED
from support.readers import ALL_READERS, DELETE_READERS, assert_ids, untouched
from support.tamper import age_history

ORDER = ["expire", "orphans", "compact", "rewrite-deletes", "rewrite-manifests", "stats"]
COMMANDS = [["expire", *EXPIRE_ALL], ["orphans"], ["compact"], ["rewrite-manifests"]]


def outcomes(result) -> dict[str, str]:
    assert all(operation["reason"] for operation in result.operations.values() if operation["outcome"] == "skipped")
    return {name: operation["outcome"] for name, operation in result.operations.items()}


@pytest.fixture
def neglected(lake):
    table = lake.small_files(commits=14, partitioned=True)
    table.add_stray()
    age_history(table, days=60)
    table.age_files()
    return table


def test_one_run_repairs_a_neglected_table_and_a_second_changes_nothing(neglected):
    assert neglected.neve("health").table["state"] == "critical"

    with preserved(neglected, "region = 'north'", "id = 77", readers=ALL_READERS):
        result = neglected.neve("maintain")

    assert list(outcomes(result)) == ORDER
    assert [outcomes(result)[name] for name in ORDER[:3]] == ["success"] * 3
    assert len(neglected.metadata.data_files()) == 3
    assert not neglected.unreferenced_files()
    assert neglected.neve("health").table["state"] == "healthy"
    with untouched(neglected):
        assert outcomes(neglected.neve("maintain")) == dict.fromkeys(ORDER, "skipped")


def test_the_output_says_how_long_the_replaced_files_stay(neglected):
    """C7."""
    inputs = neglected.metadata.data_paths()

    text = neglected.lake.neve.text("maintain", neglected.name).stdout

    assert "replaced" in text
    assert "7 days" in text or "7d" in text
    assert all(path.exists() for path in inputs)
    neglected.neve("maintain", *MAINTAIN_ALL)
    assert not any(path.exists() for path in inputs)


def test_plan_foretells_what_maintain_does(neglected):
    with untouched(neglected):
        plan = neglected.neve("plan")

    assert all(operation["reason"] for operation in plan.operations.values())
    assert all(op["after"] is None for op in plan.operations.values() if op["outcome"] == "planned")
    foretold = {name: outcome.replace("planned", "success") for name, outcome in outcomes(plan).items()}
    assert outcomes(neglected.neve("maintain")) == foretold


@pytest.mark.parametrize("command", [*COMMANDS, ["maintain"]], ids=lambda command: command[0])
def test_a_dry_run_changes_nothing(neglected, command):
    with untouched(neglected):
        result = neglected.neve(*command, "--dry-run")

    assert "planned" in outcomes(result).values()
    assert "success" not in outcomes(result).values()
    assert neglected.neve("events").table["events"] == []


def test_orphans_older_than_sets_the_age_of_strays(neglected):
    stray = neglected.add_stray()
    neglected.age_files(days=3)

    neglected.neve("maintain")
    assert stray.exists()
    neglected.neve("maintain", "--orphans-older-than", "2d")
    assert not stray.exists()


def test_many_manifests_are_rewritten_when_no_file_needs_compaction(lake):
    table = lake.create(partition_by=[("identity", "id")])
    table.register_imaginary(*([((id_,), 500 << 20)] for id_ in range(60)))

    assert outcomes(table.neve("maintain")) == dict.fromkeys(ORDER, "skipped") | {"rewrite-manifests": "success"}
    assert len(table.metadata.manifests()) == 1


def test_an_empty_table_needs_nothing(lake):
    table = lake.create()

    with untouched(table):
        assert outcomes(table.neve("maintain")) == dict.fromkeys(ORDER, "skipped")


def test_a_refusal_is_a_skip_under_maintain_and_a_failure_when_asked_for(neglected):
    """E1, O1."""
    neglected.set_properties({"gc.enabled": "false"})
    for command in COMMANDS[:2]:
        with untouched(neglected):
            refused = neglected.neve(*command, expect=FAILED)
        assert refused.outcome == "skipped"
        assert "gc.enabled" in refused.reason
    files = neglected.files_on_disk()

    result = neglected.neve("maintain")

    assert [outcomes(result)[name] for name in ORDER[:3]] == ["skipped", "skipped", "success"]
    assert files.items() <= neglected.files_on_disk().items()


def test_a_position_delete_from_spark_is_applied_and_goes(lake):
    """R4."""
    table = lake.small_files(commits=7)
    delete_by_position(table, 65)

    with preserved(table, readers=ALL_READERS):
        table.neve("compact")

    assert [entry.file["record_count"] for entry in table.metadata.live_entries()] == [69]


def test_an_equality_delete_applies_only_to_older_files(lake):
    """R4, R5: id 3 is deleted and then written again."""
    table = lake.small_files()
    delete_by_equality(table, 3)
    for id_ in (3, 60, 61, 62, 63):
        table.append(simple_rows([id_]))

    assert table.neve("compact", "--where", "id < 4 or id >= 60").outcome == "success"

    assert sorted(entry.file["record_count"] for entry in table.metadata.data_files()) == [10] * 5 + [14]
    assert_ids(table, range(64), DELETE_READERS)


def test_a_global_equality_delete_reaches_every_partition(lake):
    """R6."""
    table = lake.small_files(partitioned=True)
    table.load().update_spec().remove_field("region").commit()
    delete_by_equality(table, 15)

    table.neve("compact", "--rewrite-all")

    assert_ids(table, set(range(180)) - {15}, DELETE_READERS)


def test_a_v3_table_is_maintained(lake):
    table = lake.small_files()
    table.sql("ALTER TABLE $table SET TBLPROPERTIES ('format-version' = '3')")
    delete_by_position(table, 1)
    table.add_stray()
    table.age_files()

    with preserved(table, readers=DELETE_READERS):
        result = table.neve("maintain", *MAINTAIN_ALL)

    assert [outcomes(result)[name] for name in ORDER[:3]] == ["success"] * 3
    assert [entry.file["record_count"] for entry in table.metadata.live_entries()] == [59]


def test_data_files_in_another_format_are_left_alone(lake):
    """R21."""
    table = lake.small_files()
    table.set_properties({"write.format.default": "orc"})
    table.sql("INSERT INTO $table VALUES (60, 'east', 'in orc')")
    table.set_properties({"write.format.default": "parquet"})

    assert table.neve("compact").outcome == "success"

    assert sorted(path.suffix for path in table.metadata.data_paths()) == [".orc", ".parquet"]
    assert table.sql("SELECT count(DISTINCT id), count(*) FROM $table")[0] == (61, 61)


def test_an_encrypted_table_is_not_compacted(lake):
    """P11."""
    table = lake.small_files()
    table.set_properties({"encryption.key-id": "master"})

    with untouched(table):
        assert "encrypt" in table.neve("compact", expect=FAILED).output
