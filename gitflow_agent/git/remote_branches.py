"""Asking a remote for its branches, without fetching any."""

from __future__ import annotations

from gitflow_agent.git.branch_names import HEADS, Branches
from gitflow_agent.git.transport import Transport, Unreachable


class RemoteBranches(Transport):
    def ask(self) -> Branches | None:
        """None if the remote does not answer."""
        try:
            code, output, _ = self._git("ls-remote", "--symref", "--", self._remote, "HEAD", f"{HEADS}*")
        except Unreachable:
            return None
        if code:
            return None
        names = set()
        default = ""
        for line in output.split("\n")[:-1]:
            value, _, ref = line.partition("\t")
            if ref == "HEAD" and value.startswith("ref: "):
                default = value.removeprefix(f"ref: {HEADS}")
            elif ref.startswith(HEADS):
                names.add(ref.removeprefix(HEADS))
        return Branches(names, default)
