"""A repository, through the git program."""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gitflow_agent.git.location import GitCall, Location, locate
from gitflow_agent.git.ref_files import LeftToGit, is_object_id, read_ref
from gitflow_agent.rules.errors import EnvironmentFault, Refusal
from gitflow_agent.rules.ids import CommitId, TreeId
from gitflow_agent.system.environment import detached_environment
from gitflow_agent.system.files import read_if_present
from gitflow_agent.system.platforms import FSYNC_METHOD

if TYPE_CHECKING:
    from subprocess import CompletedProcess

    from gitflow_agent.git.object_format import ObjectFormat
    from gitflow_agent.git.objects import Objects

# Git syncs neither loose objects nor refs to disk unless asked.
DURABLE = ("-c", "core.fsync=committed,reference", "-c", f"core.fsyncMethod={FSYNC_METHOD}")
_ANSWERS_KEPT = 1000
SHELVED_CONFIG = "shelved-config"
"""Our keys after `uninstall`, which takes them out of git's config. They belong to the ledger, and that stays."""
READ_ONLY_HINT = "if a harness's sandbox forbids that, run the command outside it, or use the `automaton` MCP tools"
OWN_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "git automaton"), ("EMAIL", "automaton@localhost"))
}


class GitFailed(EnvironmentFault):
    def __init__(self, arguments: tuple[str, ...], detail: str) -> None:
        command = next(word for word in arguments if not word.startswith("-") and "=" not in word)
        hint = READ_ONLY_HINT if os.strerror(errno.EROFS) in detail else "mend what git names, then try again"
        super().__init__("git_failed", f"git {command} failed: {detail}", hint)
        self.detail = detail


class ReadOnlyConfig(EnvironmentFault):
    def __init__(self, file: Path, key: str) -> None:
        hint = f"run the command outside the harness's sandbox, and delete {file}.lock if that has left one"
        super().__init__("read_only", f"{key} cannot be set, because {file} is read-only here", hint)


class Repository:
    def __init__(self, location: Location, env: Mapping[str, str]) -> None:
        self.location = location
        self.git_dir = Path(location.git_dir)
        self.common_dir = Path(location.common_dir)
        self.private_dir = self.common_dir / "automaton"
        self.folder = location.root or location.git_dir
        # Replace refs and grafts would let a repository show other history than the one that was signed.
        self.env = {**env, "GIT_NO_REPLACE_OBJECTS": "1", "GIT_GRAFT_FILE": str(self.private_dir / "no-grafts")}
        self._config_call: GitCall | None = None
        self._answers: dict[tuple[str, ...], str] = {}
        if "GIT_DIR" in env:
            self.env["GIT_DIR"] = location.git_dir

    @classmethod
    def discover(cls, folder: Path | str | None = None, locating: GitCall | None = None) -> Repository:
        """The repository around `folder`. With none, the caller's own, as git's variables name it in a hook."""
        env = dict(os.environ) if folder is None else detached_environment()
        start = str(folder or ".")
        try:
            location = locate(start, env, locating)
        except FileNotFoundError:
            raise EnvironmentFault("no_git", "git is not on PATH", "install git 2.39 or later") from None
        if location is None:
            from subprocess import run

            from gitflow_agent.git.jj_folders import check_not_jj_alone

            check_not_jj_alone(Path(start))
            said = run(["git", "-C", start, "rev-parse"], capture_output=True, env=env).stderr
            message = os.fsdecode(said).strip().removeprefix("fatal: ")
            hint = "go into a repository that git can use, or run `git init`"
            if "/worktrees/" in message:
                hint = "if the project's folder has moved, run `git automaton doctor` there"
            raise EnvironmentFault("no_repository", message, hint)
        return cls(location, env)

    @property
    def root(self) -> Path:
        if not self.location.root:
            raise Refusal("no_work_tree", "this needs a work tree", "run it in a checkout of the repository")
        return Path(self.location.root)

    @property
    def project(self) -> Path | None:
        """The work tree, if there is one."""
        return Path(self.location.root) if self.location.root else None

    @property
    def branch(self) -> str:
        """Empty while HEAD is detached."""
        return self.location.branch

    def reread(self) -> None:
        """Forgets the branch and the config, after something may have changed them."""
        self.location = locate(self.folder, self.env) or self.location
        self._forget_config()

    @cached_property
    def object_format(self) -> ObjectFormat:
        from gitflow_agent.git.object_format import FORMATS, format_of

        # The ledger's tip is at hand, and spares a call of git.
        tip = self.location.tip
        return format_of(tip) if tip else FORMATS[self.run("rev-parse", "--show-object-format")]

    @cached_property
    def objects(self) -> Objects:
        from gitflow_agent.git.objects import Objects

        # A copy, so that no cycle keeps the reading process alive once this repository is dropped.
        return Objects(Repository(self.location, self.env))

    def attempt(
        self, *arguments: str, input: bytes = b"", env: Mapping[str, str] | None = None, shielded: bool = False
    ) -> CompletedProcess[bytes]:
        """`shielded` lets git finish, and remove its lock files, even if our process group is killed."""
        from subprocess import run

        return run(
            ["git", *arguments],
            cwd=self.folder,
            input=input,
            capture_output=True,
            env={**self.env, **(env or {})},
            start_new_session=shielded,
        )

    def run(
        self, *arguments: str, input: bytes = b"", env: Mapping[str, str] | None = None, shielded: bool = False
    ) -> str:
        """Git's output without its last line break."""
        done = self.attempt(*arguments, input=input, env=env, shielded=shielded)
        if done.returncode:
            raise GitFailed(arguments, os.fsdecode(done.stderr or done.stdout).strip())
        return os.fsdecode(done.stdout).removesuffix("\n")

    def write_durably(self, *arguments: str, input: bytes = b"") -> str:
        """What git writes is on disk when this returns."""
        return self.run(*DURABLE, *arguments, input=input, shielded=True)

    def ask(self, *arguments: str) -> str | None:
        """Git's output, or None where its answer is no."""
        done = self.attempt(*arguments)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def ask_once(self, command: tuple[str, ...], *commits: str) -> str | None:
        """As `ask`, for what follows from those commits alone. A no is not kept, since a fetch may bring the rest."""
        question = (*command, *commits)
        is_by_id = all(is_object_id(commit.removesuffix("^{commit}")) for commit in commits)
        if not is_by_id or os.path.exists(f"{self.common_dir}/shallow"):
            return self.ask(*question)
        answer = self._answers.get(question)
        if answer is None and (answer := self.ask(*question)) is not None:
            if len(self._answers) >= _ANSWERS_KEPT:
                self._answers.clear()
            self._answers[question] = answer
        return answer

    def resolve(self, name: str) -> CommitId | None:
        ref = name.removesuffix("^{commit}")
        with suppress(LeftToGit):
            target = read_ref(self.location, ref)
            if target is None or ref == name:
                return target
            name = f"{target}^{{commit}}"
        found = self.ask_once(("rev-parse", "--verify", "--quiet", "--end-of-options"), name)
        return CommitId(found) if found else None

    def commit(self, name: str) -> CommitId:
        found = self.resolve(f"{name}^{{commit}}")
        if found is None:
            raise Refusal("unknown_revision", f"`{name}` is not a commit here", "check the name, or fetch it")
        return found

    def tree(self, commit: CommitId) -> TreeId:
        return TreeId(self.objects.read(f"{commit}^{{tree}}").id)

    def find_tree(self, commit: CommitId) -> TreeId | None:
        """None if this clone lacks the commit."""
        found = self.objects.find(f"{commit}^{{tree}}")
        return TreeId(found.id) if found else None

    def is_ancestor(self, older: CommitId, newer: CommitId) -> bool:
        return older == newer or self.ask_once(("merge-base", "--is-ancestor"), older, newer) is not None

    def refs(self, *patterns: str) -> dict[str, CommitId]:
        lines = self.run("for-each-ref", "--format=%(refname) %(objectname)", *patterns).splitlines()
        return {name: CommitId(target) for name, target in (line.split(" ") for line in lines)}

    def remotes(self) -> list[str]:
        return self.run("remote").splitlines()

    def configured_remotes(self) -> list[str]:
        """The same for those that have an address, with no call of git beyond `config`."""
        keys = (key for key in self.config if key.startswith("remote.") and key.endswith(".url"))
        return [key.removeprefix("remote.").removesuffix(".url") for key in keys]

    def move_ref(self, name: str, new: str, old: str | None = None) -> None:
        """Durably. With `old`, only if the ref still has that value; an empty `old` means that it does not exist."""
        expected = () if old is None else (old,)
        self.write_durably("update-ref", "-m", "git automaton", name, new, *expected)

    def delete_refs(self, names: list[str]) -> None:
        self.run("update-ref", "--stdin", input=os.fsencode("".join(f"delete {n}\n" for n in names)), shielded=True)

    @cached_property
    def config(self) -> dict[str, str]:
        """The last value of each key. Git gives section and key names in lower case."""
        shelved = os.fsdecode(read_if_present(self.private_dir / SHELVED_CONFIG) or b"")
        call = self._config_call or self._list_config()
        self._config_call = None
        entries = (shelved + call.result()[1]).split("\0")[:-1]
        return {name: value for name, _, value in (entry.partition("\n") for entry in entries)}

    def read_config_ahead(self) -> None:
        """For a caller that will need `config` soon, and changes nothing meanwhile."""
        if "config" not in self.__dict__:
            self._config_call = self._list_config()

    def _forget_config(self) -> None:
        self.__dict__.pop("config", None)
        self._config_call = None

    def _list_config(self) -> GitCall:
        return GitCall(self.folder, "config", "--list", "-z", env=self.env)

    def set_config(self, name: str, value: str | None) -> None:
        """In the repository's own config; None removes it. Git fails at once if another writer is there, so retry."""
        arguments = ("config", "--local", *(("--unset-all", name) if value is None else ("--replace-all", name, value)))
        for attempt in range(40):
            done = self.attempt(*arguments, shielded=True)
            if done.returncode == 0 or (value is None and done.returncode == 5):
                self._forget_config()
                return
            if self._has_read_only_config():
                # The ledger knows a task's branch. This key only follows it through a renaming.
                if name.endswith(".automatonTask"):
                    return
                raise ReadOnlyConfig(self.common_dir / "config", name)
            time.sleep(0.002 * attempt * (1 + os.urandom(1)[0] / 255))
        raise GitFailed(arguments, os.fsdecode(done.stderr).strip())

    def _has_read_only_config(self) -> bool:
        from gitflow_agent.git.placeholders import is_placeholder

        is_writable = os.access(self.common_dir, os.W_OK) and os.access(self.common_dir / "config", os.W_OK)
        return not is_writable or is_placeholder(str(self.common_dir), "config.lock")
