"""The loop that improves the tool itself, in the clone of its source."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.signers import Signer
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.mandates import sign_mandate
from gitflow_agent.loop.operator import Operator
from gitflow_agent.loop.standing_loops import LoopFlags, create_loop, keep_flags, schedule_loop
from gitflow_agent.loop.terms import terms_of
from gitflow_agent.rules.errors import EXIT_USAGE, Refusal
from gitflow_agent.rules.loop_rules import Loop, find_loop
from gitflow_agent.schedule import schedules

NAME = "self-improvement"
"""Of the loop, and of its template."""
Scheduling = Literal["on", "off", "ask", "as it is"]


def command_in(repository: Repository) -> str:
    return f"git -C {shlex.quote(str(repository.root))} automaton"


def start_ledger(
    repository: Repository, admin: Signer, key_path: Path, checks: list[str], operator: Operator
) -> Ledger:
    """A ledger of the user's own, which is never published: the source's has other approvers."""
    from gitflow_agent.install.git_hooks.install import install
    from gitflow_agent.install.setup import create_ledger, first_policy, plan_ledger
    from gitflow_agent.stacks.detect import detect_checks

    plan = plan_ledger(repository, None)
    policy = first_policy(plan, admin.key, None, checks or detect_checks(repository.root), "standard")
    ledger = create_ledger(repository, plan, policy, admin, key_path)
    operator.say(*install(repository))
    return ledger


def settle_loop(ledger: Ledger, checks: list[str], flags: LoopFlags, operator: Operator) -> Loop:
    """Makes it, or changes what the flags say. Only new terms take a signature."""
    if checks and checks != ledger.policy.checks:
        hint = f"leave out --check, or run `{command_in(ledger.repository)} policy edit`"
        raise Refusal("usage", "the ledger exists already, and its policy has other checks", hint, EXIT_USAGE)
    loop = find_loop(ledger.state, NAME)
    if loop is None:
        return create_loop(ledger, NAME, NAME, None, flags, operator)
    wanted = flags.applied_to(terms_of(loop))
    if wanted == terms_of(loop):
        operator.note_unused_key()
    else:
        loop = sign_mandate(ledger, wanted, operator)
    keep_flags(ledger, loop, flags, operator)
    return loop


def settle_schedule(
    ledger: Ledger, loop: Loop, wish: Scheduling, confirm: Callable[[str], bool], operator: Operator
) -> bool:
    """Whether it is scheduled afterwards."""
    repository = ledger.repository
    if wish == "ask" and not schedules.scheduled(repository, NAME):
        wish = "on" if confirm(f"Run it every {loop['interval'] / 60:g} minutes? It spends money.") else "off"
    if wish == "on":
        schedule_loop(ledger, loop, {}, operator)
    elif wish == "off":
        operator.say(*schedules.unschedule(repository, NAME))
    return schedules.scheduled(repository, NAME) is not None
