import os

import pytest

from tests.sandbox import Repo

CRONTAB = """#!/bin/sh
case $1 in
-l) [ -e {0} ] && exec cat {0}; echo "${{TROUBLE:-no crontab for ada}}" >&2; exit 1;;
-r) rm {0};;
-) cat >{0};;
esac
"""


@pytest.fixture
def table(sandbox):
    """The crontab. The other schedulers' programs note their arguments in `calls`."""
    table, noting = sandbox.folder / "crontab", f'#!/bin/sh\necho "$@" >>{sandbox.folder}/calls; exit ${{FAIL:-0}}\n'
    programs = {"crontab": CRONTAB.format(table), **dict.fromkeys(("systemctl", "launchctl", "schtasks"), noting)}
    Repo(sandbox, sandbox.folder / "bin").write(programs)
    for name in programs:
        (sandbox.folder / "bin" / name).chmod(0o755)
    sandbox.setenv(PATH=f"{sandbox.folder}/bin:{os.environ['PATH']}")
    return table
