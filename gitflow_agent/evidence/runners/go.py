"""`go test`. A shim on the path runs it through `templates/probes/go`, whatever script or tool has called it."""

from __future__ import annotations

import shlex
import shutil
import sys

from gitflow_agent.evidence.runners.probe import Probe, RunnerReport
from gitflow_agent.evidence.runners.records import read_records, write_request
from gitflow_agent.system.templates import fill, shipped

NAME = "go"


def prepare(probe: Probe) -> None:
    folder = probe.folder_for(NAME)
    probes = shipped("templates") / "probes"
    for source in (*(probes / NAME).glob("*.py"), probes / "python/automaton_probe/records.py"):
        shutil.copyfile(source, folder / source.name)
    write_request(probe, NAME, folder)
    places = {"folder": shlex.quote(str(folder)), "python": shlex.quote(sys.executable)}
    probe.put_on_path("go", fill((probes / NAME / "shim.sh").read_text(), places))
    probe.hide_shims_of_missing(probe.folder_for("bin"), ["go"])


def read(probe: Probe) -> RunnerReport | None:
    return read_records(NAME, probe.folder_for(NAME))
