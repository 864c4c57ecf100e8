"""Where every run begins. Hooks are answered with as few imports as can be; the rest goes to the command line.

Installed hooks run `python -I -S entry.py hook NAME`. A script is compiled on each run, so this one stays short.
"""

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitflow_agent.hooks.refused_commit import RefusedCommit

COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")


def main() -> None:
    # Imports make many objects and no garbage. Collecting among them, and again at exit, is a tenth of a command.
    gc.set_threshold(100_000)
    from gitflow_agent.system.quick_calls import prepare_process

    prepare_process()
    # The name is spelled out, so that no other harness's hook loads that module.
    if "GEMINI_CLI_AUTOMATON" in os.environ:
        from gitflow_agent.harnesses.gemini import restore_variables

        restore_variables()
    arguments = sys.argv[1:]
    hook = arguments[1] if arguments[:1] == ["hook"] and arguments[1:] else None
    if hook in COMMIT_HOOKS:
        from gitflow_agent.hooks.commit import run_commit_hook

        code = run_commit_hook(hook, arguments[2:], _offer)
        # Python's own clean-up would take a twentieth of a commit's time.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)
    if hook and not {"-h", "--help"} & set(arguments):
        from gitflow_agent.harnesses import NAMES, harness_named

        if hook in NAMES and harness_named(hook).has_hook:
            from gitflow_agent.hooks.harness import run_harness_hook

            run_harness_hook(hook, arguments[2:])
    from gitflow_agent.system.startup import enable_installed_packages

    enable_installed_packages()
    if hook == "new-work-tree":
        from gitflow_agent.hooks.new_work_tree import connect_here

        sys.exit(connect_here())
    from gitflow_agent.git.location import start_locating

    try:
        # Git answers while Python imports.
        locating = start_locating(".")
    except OSError:
        locating = None
    from gitflow_agent.cli.main import run

    code = run(arguments, locating)
    gc.freeze()
    sys.exit(code)


def _offer(refused: "RefusedCommit") -> bool:
    from gitflow_agent.cli.commit_offer import offer_for_commit

    return offer_for_commit(refused)


if __name__ == "__main__":
    sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    main()
