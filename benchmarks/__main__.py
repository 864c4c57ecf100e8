"""python -m benchmarks [AREA]...   Times each interface side by side with its peers, and prints Markdown."""

import argparse
import os
import pkgutil
import platform
import subprocess
import sysconfig
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import areas, release
from benchmarks.kit import Bench

# The first times the library that is imported here, and the others have no figure in release 0.1.0.
NOT_COMPARED = (
    "context",
    "gate",
    "shortcuts",
    "needless_calls",
    "evidence_time",
    "why",
    "day",
    "first_run",
    "work_trees",
    "requests",
    "night",
    "pull_requests",
    "upkeep",
)


def absolute(path):
    return Path(path).resolve()


def main():
    names = [module.name for module in pkgutil.iter_modules(areas.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"default: all of {', '.join(names)}")
    parser.add_argument("--sizes", default="10,1000,10000", help="numbers of tasks")
    parser.add_argument("--runs", type=int, default=15, help="how often each command is timed")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "automaton-benchmarks")
    parser.add_argument("--beside", metavar="COMMIT", help="compare with the release at this commit, not with peers")
    parser.add_argument(
        "--only", default="", metavar="PATTERN", help="shortcuts: the cases whose name or kind has this"
    )
    parser.add_argument(
        "--keep", type=absolute, metavar="FOLDER", help="leave repositories, evidence and the day's transcripts here"
    )
    parser.add_argument(
        "--project",
        action="append",
        default=[],
        type=absolute,
        metavar="CLONE",
        help="needless_calls, evidence_time: a real project, with its dependencies installed; first_run: any clone",
    )
    parser.add_argument("--commits", type=int, help="how many of its commits; default: 100, and 5 for evidence_time")
    parser.add_argument("--check", metavar="CMD", help="its check, where the detected one cannot run on old commits")
    options = parser.parse_args()
    if unknown := set(options.areas) - set(names):
        parser.error(f"there is no area {unknown.pop()}")
    git = subprocess.check_output(["git", "version"], text=True).strip()
    print(
        f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}, {git}"
    )
    with tempfile.TemporaryDirectory(prefix="automaton-bench-") as folder:
        bench = Bench(Path(folder), options)
        if options.beside:
            earlier = bench.with_release(options.beside, release.install(bench, options.beside))
            current = bench.with_release("current", sysconfig.get_path("scripts"))
            for name in options.areas or [name for name in names if name not in NOT_COMPARED]:
                print(f"\n## {name}")
                release.compare(import_module(f"benchmarks.areas.{name}"), earlier, current)
            return
        for name in options.areas or names:
            print(f"\n## {name}")
            import_module(f"benchmarks.areas.{name}").run(bench)
    print("\n## Goals\n\n| Goal | Measured | Limit | Met |\n|---|--:|--:|---|", *bench.goals, sep="\n")


main()
