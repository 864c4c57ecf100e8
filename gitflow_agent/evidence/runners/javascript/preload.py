"""Has every Node process of a check load our probe."""

from __future__ import annotations

import json
import shlex
import shutil
from pathlib import Path

from gitflow_agent.evidence.runners.probe import Probe
from gitflow_agent.system.templates import shipped

_FOLDER = "javascript"


def results_folder(probe: Probe) -> Path:
    return probe.folder_for(_FOLDER) / "results"


def install(probe: Probe) -> Path:
    """Once for all runners. Returns the probe's folder."""
    # Node knows a module by its real path.
    folder = probe.folder_for(_FOLDER).resolve()
    if results_folder(probe).exists():
        return folder
    shutil.copytree(shipped("templates") / "probes" / _FOLDER, folder, dirs_exist_ok=True)
    (folder / "bin" / "node").chmod(0o755)
    results_folder(probe).mkdir()
    option = "--require " + json.dumps(str(folder / "preload.cjs"), ensure_ascii=False)
    (folder / "option").write_text(option + "\n")
    probe.preamble += [
        f'export NODE_OPTIONS="${{NODE_OPTIONS:+$NODE_OPTIONS }}"{shlex.quote(option)}',
        f'if command -v node >/dev/null; then PATH={shlex.quote(str(folder / "bin"))}:"$PATH"; fi',
    ]
    return folder
