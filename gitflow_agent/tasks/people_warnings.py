"""What an admin should hear about a policy that asks for particular people, and who could never give it."""

from __future__ import annotations

from gitflow_agent.changes.owners import owners_file
from gitflow_agent.git.history import newest_tip
from gitflow_agent.git.trees import TreeEditor, is_folder
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.backing import people_behind
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.policy import Policy
from gitflow_agent.rules.text import some


def warnings_about(ledger: Ledger, policy: Policy) -> list[str]:
    found = []
    able = [name for name, person in policy.people.items() if person.keys or policy.witnesses]
    if policy.second_person and len(able) < 2:
        found.append(
            f"`second_person` is on, and only {able[0]} can approve;"
            " none of their work can land until an admin runs `git automaton trust add NAME KEYS`"
        )
    if strangers := sorted({name for team in policy.teams.values() for name in team} - policy.people.keys()):
        found.append(f"`teams` lists {some(strangers)}, whom `people` does not have by that name")
    tip = newest_tip(ledger.repository, policy.trunk) if policy.code_owners or policy.folder_checks else None
    if tip and policy.code_owners:
        found += _about_owners(ledger, policy, tip)
    if tip and policy.folder_checks:
        files = TreeEditor(ledger.repository.objects, ledger.repository.tree(tip))
        if missing := [name for name in policy.folder_checks if not ((entry := files.get(name)) and is_folder(entry))]:
            found.append(f"`folder_checks` names {some(missing)}, and {policy.trunk} has no such folder")
    return found


def _about_owners(ledger: Ledger, policy: Policy, tip: CommitId) -> list[str]:
    file = owners_file(ledger.repository, policy, tip)
    if file.fault:
        return [f"{file.fault}; nothing can land but a change of that file alone, which an admin signs"]
    asked = {(rule.owners, section.count) for section in file.sections for rule in section.rules if rule.owners}
    behind = {name: people_behind(policy, name) for name in {name for owners, _ in asked for name in owners}}
    too_few = [owners for owners, count in asked if len(set().union(*(behind[name] for name in owners))) < count]
    if not too_few:
        return []
    names = some(sorted({name for owners in too_few for name in owners}))
    return [f"too few people stand behind {names} in {file.place}; give them a `login`, or list them in `teams`"]
