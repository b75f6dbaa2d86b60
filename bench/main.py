"""Runs the cases in cases/ and prints one table. Start it through bench/run."""

import argparse
import importlib
import pkgutil
import re
import secrets
import sys
import time
import traceback
from pathlib import Path

from harness import Row, SkipError
from harness.bench import CASES, Case, bench_for
from harness.table import describe_machine, render


def run_case(case: Case, seed: int) -> list[Row]:
    with bench_for(case, seed) as bench:
        return list(case.run(bench))


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description="Time icad beside its peers.")
    parser.add_argument("patterns", nargs="*", help="run only the cases whose name matches one of these")
    parser.add_argument("--list", action="store_true", help="name the cases and stop")
    parser.add_argument("--long", action="store_true", help="add the cases that take minutes")
    parser.add_argument("--markdown", action="store_true", help="print the table as Markdown")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(2**31), help="repeat an earlier run's data")
    args = parser.parse_args()

    for module in pkgutil.iter_modules([str(Path(__file__).parent / "cases")]):
        importlib.import_module(f"cases.{module.name}")
    chosen = [c for c in CASES if (args.long or not c.long) and re.search("|".join(args.patterns), c.name)]
    if not chosen:
        parser.error("no case matches; --list --long names them all")
    if args.list:
        print("\n".join(case.name + " (long)" * case.long for case in chosen))
        return 0

    rows: list[Row] = []
    notes: list[str] = []
    broken = False
    for case in chosen:
        started = time.monotonic()
        try:
            rows += run_case(case, args.seed)
        except SkipError as reason:
            notes.append(f"Skipped {case.name}: {reason}.")
        except Exception as error:
            traceback.print_exc()
            notes.append(f"Failed {case.name}: {error}")
            broken = True
        except KeyboardInterrupt:
            notes.append(f"Interrupted in {case.name}.")
            broken = True
            break
        print(f"{case.name}: {time.monotonic() - started:.1f} s", file=sys.stderr, flush=True)
    print(render(rows, markdown=args.markdown), *notes, f"Seed {args.seed}. {describe_machine()}", sep="\n\n")
    return int(broken or any(row.shortfalls() for row in rows))


if __name__ == "__main__":
    sys.exit(main())
