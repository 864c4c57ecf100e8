"""`python -m gitflow_agent.loop.scheduled_job RECORD`. People's crontabs name this module, so it never moves."""

import sys

from gitflow_agent.schedule.scheduled_tick import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
