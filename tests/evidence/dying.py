"""`python dying.py STEP COUNT ARGUMENTS`: the real program, killed when a function has returned so many times.

STEP is a pattern of qualified names. With a COUNT of 0 it lives, and says last how many times that was.
"""

import atexit
import os
import re
import signal
import sys

from gitflow_agent.entry import main


def die_after(step, count):
    returns = 0

    def count_returns(frame, event, argument):
        nonlocal returns
        returns += event == "return"
        if returns == count > 0:
            os.killpg(0, signal.SIGKILL)
        return count_returns

    def watch(frame, event, argument):
        code = frame.f_code
        if "gitflow_agent" in code.co_filename and step.fullmatch(code.co_qualname):
            frame.f_trace_lines = False
            return count_returns
        return None

    atexit.register(lambda: print(returns, file=sys.stderr))
    return watch


if __name__ == "__main__":
    sys.settrace(die_after(re.compile(sys.argv[1]), int(sys.argv[2])))
    del sys.argv[1:3]
    main()
