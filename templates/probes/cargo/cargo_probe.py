"""Stands in for cargo, and for the programs that `cargo test` starts. It needs only the standard library."""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

if __name__ == "__main__":
    role, *words = sys.argv[1:]
    if role == "cargo":
        from targets import run_cargo as run
    elif role == "rustdoc":
        from harness import run_doctests as run
    elif role == "rustc":
        from targets import compile_leniently as run
    else:
        from harness import run_binary as run
    code = run(words)
    sys.exit(128 - code if code < 0 else code)
