"""`python interrupted.py STEP SIGNAL ARGUMENTS`: the real program, which sends itself the signal before that step.

A step is whatever leaves a trace: an event, a push, or a write to the forge. To be stopped anywhere between two of them
comes to the same, and tests/ledger/test_faults.py kills in the middle of an event and of a sync.
"""

import os
import sys
from itertools import count

from gitflow_agent import entry
from gitflow_agent.forges.clients.http import ForgeHttp
from gitflow_agent.git.transport import Transport
from gitflow_agent.ledger import checkpoints
from gitflow_agent.ledger.writer import Writer


def interrupt(step, signal):
    steps = count(1)

    def counted(method):
        def take_step(*arguments, **options):
            if "graphql" not in arguments and next(steps) == step:
                os.kill(os.getpid(), signal)
            return method(*arguments, **options)

        return take_step

    for owner, name in ((Writer, "publish"), (Transport, "push"), (ForgeHttp, "send")):
        setattr(owner, name, counted(getattr(owner, name)))


if __name__ == "__main__":
    interrupt(int(sys.argv.pop(1)), int(sys.argv.pop(1)))
    checkpoints.DUE_AFTER = int(os.environ.get("CHECKPOINT_AFTER", checkpoints.DUE_AFTER))
    entry.main()
