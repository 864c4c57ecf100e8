"""`python dying.py STEPS COUNT ARGUMENTS`: the real program, killed when those functions have returned so many times.

STEPS is a pattern of names, which may be qualified. With a shell command in $MEANWHILE the program is not killed, and
stands still there while that runs. With a COUNT of 0 it lives, and says last how many returns there were.
"""

import atexit
import os
import re
import signal
import subprocess
import sys
import threading

from gitflow_agent.entry import main


def interrupt_after(steps, count, meanwhile):
    returns = 0

    def count_returns(frame, event, argument):
        nonlocal returns
        returns += event == "return"
        if event == "return" and returns == count:
            print(f"interrupted after {frame.f_code.co_name} in {frame.f_back.f_code.co_name}", file=sys.stderr)
            if not meanwhile:
                os.killpg(0, signal.SIGKILL)
            subprocess.run(meanwhile, shell=True, stdout=sys.stderr)
        return count_returns

    def watch(frame, event, argument):
        code = frame.f_code
        if "gitflow_agent" in code.co_filename and (steps.fullmatch(code.co_name) or steps.fullmatch(code.co_qualname)):
            frame.f_trace_lines = False
            return count_returns
        return None

    if not count:
        atexit.register(lambda: print(returns, file=sys.stderr))
    return watch


if __name__ == "__main__":
    watch = interrupt_after(re.compile(sys.argv[1]), int(sys.argv[2]), os.environ.pop("MEANWHILE", ""))
    threading.settrace(watch)
    sys.settrace(watch)
    del sys.argv[1:3]
    main()
