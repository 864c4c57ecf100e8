"""Running checks on a commit that nobody has checked out."""

from __future__ import annotations

from gitflow_agent.checkouts.building import BuildingCheckout, Recipe, Site, building_checkout
from gitflow_agent.checkouts.checks import CheckFailed
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.policy import Policy
from gitflow_agent.rules.text import some


def recipe_of(policy: Policy) -> Recipe:
    return Recipe(policy.setup, policy.limits.check_minutes)


def check_commit(
    source: Repository, base: CommitId, commit: CommitId, checks: list[str], recipe: Recipe, site: Site
) -> None:
    """Raises `CheckFailed`, `SetupFailed`, or the fault of a checkout that lacks something. `source` is not changed."""
    with building_checkout(source, base, recipe, site) as checkout:
        try:
            _run_all(checkout, commit, checks, recipe, site)
        except CheckFailed as failed:
            if withheld := checkout.withheld():
                failed.message += f"\nIt ran without {some(withheld)}, which git ignores, so no commit has it."
            raise


def _run_all(checkout: BuildingCheckout, commit: CommitId, checks: list[str], recipe: Recipe, site: Site) -> None:
    checkout.move_to(commit)
    for check in checks:
        site.announce(f"running {check}")
        finished = checkout.run(check, recipe.minutes * 60)
        if finished.code == 0:
            continue
        if finished.code is not None and checkout.mend_for_base(check):
            _run_all(checkout, commit, checks, recipe, site)
            return
        fault = checkout.fault_of_the_setup(check) if finished.code is not None else None
        raise fault or CheckFailed(check, finished)
