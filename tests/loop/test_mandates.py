import re

import pytest

from tests.loop.agents import approved
from tests.released import Installation, first_format  # noqa: F401

FAILING = ("--agent-command", "false", "--max-iterations", "1")


def terms_written(repo, program):
    """The lines of each event that sets a loop's terms, without ids and keys. Fields are read by name, in any order."""
    for arguments, code in [
        (("loop", "create", "plain", "--template", "backlog", "--scope", "/docs/", "--interval", "90s"), 0),
        (("loop", "create", "signed", "--template", "audit", "--max-cost", "3", "--agent-timeout", "90s"), 0),
        (("loop", "sign", "signed", "--max-tokens", "7000", "--max-iterations", "70"), 0),
        (("run", "--goal", "Greet", "--max-cost", "12", *FAILING), 4),
        (("run", "--goal", "Greet", "--max-cost", "13", *FAILING), 4),
        (("run", approved(repo), "--max-tokens", "900000", *FAILING), 4),
    ]:
        repo.run(program, *arguments, "--yes", code=code)
    messages = repo.git("log", "--reverse", "--format=%B%x00", repo.ledger().tip).split("\0")
    terms = [message for message in messages if re.search(r"^Automaton-Event: (loop|mandate)$", message, re.MULTILINE)]
    ids = r"ssh-ed25519 [\w+/=]+|\b[0-9a-f]{20,}\b|(?<=add-greeting-)\w+"
    return [sorted(re.sub(ids, "ID", each).split("\n")) for each in terms]


@pytest.mark.usefixtures("first_format")
def test_terms_go_into_the_ledger_as_the_first_release_wrote_them(sandbox):
    then = terms_written(sandbox.repo("then").init(), Installation(sandbox).program)
    assert len(then) == 6
    assert terms_written(sandbox.repo("now").init(), "git-automaton") == then
