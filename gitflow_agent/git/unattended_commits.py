"""`git commit` where nobody is there to ask. The hooks run in one step, and the signature is made in another."""

from __future__ import annotations

from gitflow_agent.git.history import message_of
from gitflow_agent.git.repository import DURABLE, Repository
from gitflow_agent.rules.errors import EnvironmentFault
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.system.files import write_atomically
from gitflow_agent.system.processes import run_bounded

_SIGNING_SECONDS = 20
_MESSAGE_FILE = "automaton-message"


def commit_command(repository: Repository, message: str) -> list[str]:
    """The words that commit the index, unsigned. The caller runs them, since hooks may need a sandbox."""
    file = repository.git_dir / _MESSAGE_FILE
    write_atomically(file, message.encode(errors="replace"))
    options = ("--quiet", "--no-gpg-sign", "--cleanup=whitespace", "--file", file.as_posix())
    return ["git", *DURABLE, "-c", "maintenance.auto=false", "commit", *options]


def knows_committer(repository: Repository) -> bool:
    return bool(repository.ask("var", "GIT_AUTHOR_IDENT") and repository.ask("var", "GIT_COMMITTER_IDENT"))


def signs_commits(repository: Repository) -> bool:
    return "commit.gpgsign" in repository.config and repository.ask("config", "--type=bool", "commit.gpgsign") == "true"


def signed_copy(repository: Repository) -> CommitId:
    """Of HEAD. No hook runs here, so this may see the user's key. It has no terminal to ask at."""
    head = repository.commit("HEAD")
    file = repository.git_dir / _MESSAGE_FILE
    write_atomically(file, message_of(repository, head))
    parents = [word for parent in repository.run("rev-parse", f"{head}^@").split() for word in ("-p", parent)]
    command = ["git", *DURABLE, "commit-tree", "-S", *parents, "-F", str(file), repository.tree(head)]
    done = run_bounded(command, repository.root, repository.env, _SIGNING_SECONDS)
    if done.code != 0:
        message = f"commits are signed, and signing needs a person\n{done.tail.strip() or 'it did not answer'}"
        hint = "unlock the key first, or run `git config commit.gpgsign false`"
        raise EnvironmentFault("cannot_commit", message, hint)
    return CommitId(done.tail.split()[-1])
