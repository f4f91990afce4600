"""Times `neve compact` beside other tools, and exits with status 1 if a target is missed."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import report
from bench.measure import Bench, Measurements
from bench.peers import COPIES, CORES, PEERS
from bench.workloads import WORKLOADS, open_workload

BUILD = Path(__file__).resolve().parents[1] / "build"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--lakes", type=Path, required=True, help="where the tables are built and kept")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of files; the targets are for 1")
    parser.add_argument("--peer-runs", type=int, default=2, help="of each other tool, whose best counts (default: 2)")
    parser.add_argument("--no-tenfold", action="store_true", help="skip peak memory on ten times the input")
    parser.add_argument("--neve", type=Path, default=BUILD / "neve")
    parser.add_argument("--json", type=Path, default=BUILD / "bench.json", help="where the results go")
    return parser.parse_args()


def measure(arguments: argparse.Namespace) -> dict[str, Measurements]:
    lakes = arguments.lakes.resolve()
    tables = {name: open_workload(lakes, WORKLOADS[name], arguments.scale) for name in arguments.workloads}
    results = {}
    # Beside the lakes, so that every tool writes to the same disk.
    with TemporaryDirectory(prefix="scratch-", dir=lakes) as folder:
        scratch = Path(folder)
        others = COPIES | {name: PEERS[name](scratch / "start-up") for name in arguments.peers}
        bench = Bench(arguments.neve.resolve(), scratch, others, arguments.peer_runs)
        for name, table in tables.items():
            results[name] = bench.compaction(table)
            if name == "tiny":
                results[name].planning = bench.planning(table)
        # Last, because its output pushes the other inputs out of the page cache.
        for name in () if arguments.no_tenfold else tables:
            results[name].peak_memory["10x"] = bench.tenfold_peak_memory(tables[name])
    return results


def main() -> int:
    arguments = parse_arguments()
    results = measure(arguments)
    checks = [check for name, found in results.items() for check in report.checks(name, found)]
    print(report.times_table(results), report.checks_table(checks), sep="\n\n")
    document = {
        "cores": CORES,
        "scale": arguments.scale,
        "workloads": {name: asdict(found) for name, found in results.items()},
        "checks": [asdict(check) | {"met": check.met} for check in checks],
    }
    arguments.json.write_text(json.dumps(document, indent=2) + "\n")
    return 0 if all(check.met for check in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
