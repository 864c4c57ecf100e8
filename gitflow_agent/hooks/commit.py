"""`pre-commit`, `prepare-commit-msg` and `commit-msg`. Nothing slow is imported until a path is refused."""

from __future__ import annotations

import os
import sys

from gitflow_agent.git.location import locate
from gitflow_agent.git.quick_queries import is_rebasing, staged_paths, start_listing_staged
from gitflow_agent.guard import commits, messages
from gitflow_agent.guard.by_products import judge_staged
from gitflow_agent.guard.current_permit import load_permit
from gitflow_agent.guard.installed import answer_probe, check_ledger_is_not_lost, judges_after_pre_commit
from gitflow_agent.rules.errors import EnvironmentFault, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitflow_agent.git.location import GitCall, Location
    from gitflow_agent.guard.permit import Denial, Permit
    from gitflow_agent.hooks.refused_commit import Offer


def run_commit_hook(name: str, arguments: list[str], offer: Offer) -> int:
    try:
        answer_probe(name)
        _check(name, arguments, offer)
    except Refusal as refusal:
        from gitflow_agent.rules.text import refusal_text

        sys.stderr.buffer.write(refusal_text(refusal.message, refusal.hint).encode())
        return 1
    return 0


def _check(name: str, arguments: list[str], offer: Offer) -> None:
    # `--no-verify` skips the other two, so prepare-commit-msg judges the paths as well.
    listing = start_listing_staged(".") if name != "commit-msg" else None
    location = locate(".")
    if location is None:
        raise EnvironmentFault("no_repository", f"the {name} hook found no repository", "run it through `git commit`")
    if not location.tip:
        check_ledger_is_not_lost(location.root)
        return
    if is_rebasing(location):
        return
    permit = load_permit(location)
    source = arguments[1] if arguments[1:] else os.environ.get("PRE_COMMIT_COMMIT_MSG_SOURCE")
    if listing and (denials := _judge_staged(location, permit, listing)):
        from gitflow_agent.system.startup import enable_installed_packages

        enable_installed_packages()
        message_file = arguments[0] if arguments and source != "template" else None
        _refuse_unless_allowed(name, location, permit, denials, message_file, offer)
        # The person may just have chosen to work by hand.
        permit = load_permit(locate(".") or location)
    if not permit.task or not arguments or commits.by_hand(permit):
        return
    if name == "prepare-commit-msg":
        messages.prepare_message(location, permit.task, arguments[0], source)
    elif name == "commit-msg":
        messages.finish_message(location, permit.task, arguments[0])


def _judge_staged(location: Location, permit: Permit, listing: GitCall) -> list[Denial]:
    if commits.by_hand(permit):
        return []
    return judge_staged(location.root, permit, staged_paths(listing))


def _refuse_unless_allowed(
    name: str, location: Location, permit: Permit, denials: list[Denial], message_file: str | None, offer: Offer
) -> None:
    from gitflow_agent.git.repository import Repository
    from gitflow_agent.guard.presence import person_can_be_asked
    from gitflow_agent.hooks.commit_exceptions import still_denied
    from gitflow_agent.hooks.refused_commit import RefusedCommit
    from gitflow_agent.ledger.store import Ledger

    ledger = Ledger.open(Repository(location, os.environ))
    if not (denials := still_denied(ledger, denials)):
        return
    refused = RefusedCommit(ledger, permit, denials, message_file)
    # Git names the index to the hooks of a commit, and not to one that is run by itself.
    is_committing = "GIT_INDEX_FILE" in os.environ
    if is_committing and person_can_be_asked() and (refused.may_be_signed or refused.may_be_manual):
        # A formatter may still change what is to be signed.
        if name == "pre-commit" and judges_after_pre_commit(ledger.repository):
            return
        if offer(refused):
            return
    raise refused.refusal()
