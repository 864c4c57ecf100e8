"""The programs that a user of each language has, in the sealed environment."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

from benchmarks.release import PROJECT

PEERS = "pr-witness==0.3.2", "checkwash==0.7.0"


class Toolchains:
    def __init__(self, bench):
        theirs = bench.installer_env
        home = Path(theirs["HOME"])
        # The Python beside `git-automaton` has our own dependencies, which no user's project has.
        ours = bench.scratch("bin")
        ours.mkdir()
        (ours / "git-automaton").symlink_to(Path(sysconfig.get_path("scripts")) / "git-automaton")
        searched = f"{PROJECT / '.tools/go/bin'}:{theirs['PATH']}"
        found = [shutil.which(name, path=searched) for name in ("git", "node", "go", "cargo")]
        python = bench.pip("pytest==8.4.2", "uv")
        folders = [ours, python, *(Path(path).parent for path in found if path), "/usr/bin", "/bin"]
        self.peers = bench.pip(*PEERS)
        self.env = {
            **{name: value for name, value in theirs.items() if re.search(r"(?i)cert|_proxy$|^npm_config", name)},
            **os.environ,
            "PATH": ":".join(map(str, folders)),
            "GOCACHE": theirs.get("GOCACHE", str(bench.cache / "go")),
            "UV_CACHE_DIR": str(bench.cache / "uv"),
            "npm_config_cache": str(bench.cache / "npm"),
            "RUSTUP_HOME": theirs.get("RUSTUP_HOME", str(home / ".rustup")),
        }

    def run(self, cwd, *words, check=False):
        done = subprocess.run(
            list(map(str, words)), cwd=cwd, env=self.env, input="", capture_output=True, text=True, errors="replace"
        )
        if check and done.returncode:
            raise RuntimeError(f"{words} exited with {done.returncode} in {cwd}:\n{done.stdout}{done.stderr}")
        return done

    def git(self, cwd, *words):
        return self.run(cwd, "git", *words, check=True).stdout.strip()

    def pr_witness(self, cwd, base, head):
        options = ["--base", base, "--head", head, "--mode", "require-ack", "--format", "json"]
        return self.run(cwd, self.peers / "pr-witness", *options)

    def checkwash(self, cwd, base, head):
        return self.run(cwd, self.peers / "checkwash", "check", f"{base}..{head}")
