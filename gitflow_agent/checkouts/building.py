"""The checkout that builds: a committed tree with the project's dependencies, and nothing else of its author's."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.checkouts import shortfalls
from gitflow_agent.checkouts.checks import CheckRunner
from gitflow_agent.checkouts.confinement import OwnCheckout, attended_sandbox, hidden_places, plain_runner
from gitflow_agent.checkouts.declarations import Declarations, digest
from gitflow_agent.checkouts.installations import Installations
from gitflow_agent.checkouts.leftovers import drop_stale_bytecode, is_inside, remove, sweep
from gitflow_agent.checkouts.lender import Lender, ignored_files
from gitflow_agent.checkouts.needs import LACKS_A_PACKAGE, KnownNeeds, Needs, Offers, names_any, search
from gitflow_agent.checkouts.pool import Slot, pool_folders, take_slot
from gitflow_agent.checkouts.provisions import CommandFailed, Premises, Provisioning, Supplier
from gitflow_agent.checkouts.setup_failures import SetupBroken, SetupFailed, SetupImpossible
from gitflow_agent.checkouts.site import Site
from gitflow_agent.checkouts.submodules import Submodules
from gitflow_agent.git.borrowed_tree import BorrowedTree, conversions
from gitflow_agent.git.repository import GitFailed, Repository
from gitflow_agent.git.unattended import Hookless, without_hooks
from gitflow_agent.rules.errors import EnvironmentFault, Refusal
from gitflow_agent.rules.ids import CommitId, TreeId
from gitflow_agent.settings import Settings, load_settings
from gitflow_agent.stacks.dependencies import Ecosystem, installed_by
from gitflow_agent.system.files import read_if_present
from gitflow_agent.system.processes import Finished
from gitflow_agent.system.sandbox import has_sandbox

_SHELF_ROOM = 4
_MOST_WITHHELD = 50


class Recipe(NamedTuple):
    setup: list[str] | None
    """None has the commands detected."""
    minutes: float
    """For each command."""
    checks: Sequence[str] = ()
    """In their order. Where one is seen to need what an earlier one makes, that runs for each tree, as setup."""


class Position(NamedTuple):
    commit: CommitId
    tree: TreeId


class BuildingCheckout:
    def __init__(self, source: Repository, base: CommitId, recipe: Recipe, site: Site) -> None:
        self._source = source
        self._base = base
        self._seconds = recipe.minutes * 60
        self._recipe = recipe
        self._site = site
        self._position: Position | None = None
        self._visited: set[TreeId] = set()
        self._is_used = False
        """Something may have changed the files since they were checked out."""
        self._is_edited = False
        self._has_run_plainly = False
        self._has_trial_failed = False
        """An install that was tried for the base has failed. The next one may find the network up."""
        self._unbuilt: Provisioning | None = None
        self._runners: dict[bool, CheckRunner] = {}
        self._base_failures: dict[str, Finished] = {}
        """The commands that failed on the base, as it is furnished now."""
        self._last_failure = ""

    @property
    def root(self) -> Path:
        return self._slot.root

    @property
    def scratch(self) -> Path:
        """A folder that commands can write to, and that git and the project's tools pass over."""
        return self._slot.scratch

    def dependencies(self, tree: TreeId) -> str:
        """Differs whenever what is installed for `tree` may. It checks nothing out."""
        asked_for = list(map(self._supplier.lender.stamp, self._asked_for))
        return digest(self._supplier.dependencies(tree), asked_for, conversions(self._source))

    def move_to(self, commit: CommitId, tree: TreeId | None = None) -> None:
        """HEAD is `commit` and the files are `tree`, by default its own, ready to be tested. Raises `SetupFailed`."""
        self._source.objects.flush()
        position = Position(commit, tree or self._source.tree(commit))
        self._visited.add(position.tree)
        if position == self._position and not self._is_used:
            return
        try:
            self._furnish(position)
        except CommandFailed as failed:
            raise self._blame(failed, position.tree) from None

    @contextmanager
    def edited(self, files: Mapping[str, bytes]) -> Iterator[None]:
        """For a mutant. No build, inside the block or after it, takes one version of a file for another."""
        position = self._position
        assert position is not None
        provisioning = self._lay_out(position) if self._is_used else self._provisioning(position.tree)
        self._is_used = True
        self._is_edited = True
        try:
            for path, content in files.items():
                self._write(path, content)
            self._unbuilt = provisioning
            yield
        finally:
            self._is_edited = False
            self._unbuilt = self._lay_out(position)

    def run(self, command: str, seconds: float, confined: bool = False) -> Finished:
        """`confined` asks for the sandbox, where this machine has one and the user has not switched it off."""
        if unbuilt := self._unbuilt:
            try:
                unbuilt.install()
                unbuilt.build(lambda step: self._run(step, self._seconds, confined))
            except CommandFailed as failed:
                return failed.finished
            self._unbuilt = None
        finished = self._run(command, seconds, confined)
        if finished.code != 0 and not self._is_edited:
            if self._position and self._position.tree == self._supplier.declarations.base_tree:
                self._base_failures[command] = finished
            else:
                self._last_failure = finished.tail
        return finished

    def changed_files(self) -> list[str]:
        """The tracked files that commands have changed or removed since the last move."""
        return self._files.modified() if self._is_used else []

    def mend_for_base(self, check: str) -> bool:
        """For a check that fails on the base too: gives this checkout what it lacks, if it finds that by trying.

        With True, earlier results no longer hold, and `dependencies` differs. What it finds is remembered.
        """
        supplier = self._supplier
        with self._visiting_base():
            provisioning = self._provisioning(supplier.declarations.base_tree)
            files = shortfalls.lendable(
                self._source, supplier, self._visited, hidden_places(self._source, self._settings)
            )
            earlier = list(takewhile(lambda each: each != check, self._recipe.checks))
            builds = [each for each in provisioning.builds(earlier) if each not in (check, *supplier.needs.builds)]
            offers = Offers(files, builds, provisioning.could_install)
            mark = digest(check, offers, self.dependencies(supplier.declarations.base_tree))
            known = self._known
            if not any(offers) or mark in known.in_vain or (failure := self._failure_on_base(check)) is None:
                return False
            self._site.announce("the check fails without the change too; looking for what our checkout lacks")
            try:
                found = search(known.needs, offers, failure, lambda needs: self._try_on_base(check, needs))
            finally:
                self._give(known.needs)
            if found:
                known.needs = found
                self._give(found)
            else:
                self._base_failures[check] = Finished(1, failure)
                if not self._has_trial_failed:
                    known.in_vain.append(mark)
            known.save(self._slot.folder.parent)
            return found is not None

    def fault_of_the_setup(self, check: str) -> Refusal | None:
        """For a check that fails here on the base too: what this checkout lacks and the user's has, if that is why.

        Nothing is run in the user's checkout, so it goes by what the failure names.
        """
        supplier = self._supplier
        base = supplier.declarations.base_tree
        ignored = shortfalls.not_given(supplier.lender.ignored_files(), self._kept(base))
        if not ignored and not supplier.declarations.submodules(base) and not self._failed_install():
            return None
        with self._visiting_base():
            failure = self._failure_on_base(check)
            if failure is None:
                return None
            if LACKS_A_PACKAGE.search(failure) and (refusal := self._failed_install()):
                return refusal
            return shortfalls.fault(check, failure, ignored, self._submodules.lacking, supplier.lender)

    def withheld(self) -> list[str]:
        """Ignored files of the author's that this checkout was not given, and that a check might have needed.

        Those that the last failure names come first.
        """
        author = self._source.project
        if author is None:
            return []
        tree = self._position.tree if self._position else self._supplier.declarations.base_tree
        paths = shortfalls.not_given(ignored_files(self._source, author), self._kept(tree))
        named = [path for path in paths if names_any(self._last_failure, [path, path.rpartition("/")[0] or path])]
        return list(dict.fromkeys([*named, *paths]))[:_MOST_WITHHELD]

    def close(self) -> None:
        if "_submodules" in self.__dict__:
            self._submodules.close()
        if "_slot" in self.__dict__:
            self._slot.release()

    def _furnish(self, position: Position, anew: Ecosystem | None = None) -> None:
        self._position = None
        self._unbuilt = None
        provisioning = self._lay_out(position, anew)
        if provisioning.install(anew):
            self._lay_out(position)
        if provisioning.steps:
            provisioning.build(self._premises.run)
            # What setup rewrote, such as a lock file, is neither the tree nor a check's doing.
            self._files.check_out(position.tree)
        self._runners.clear()
        self._position = position
        self._is_used = bool(provisioning.steps)

    def _lay_out(self, position: Position, anew: Ecosystem | None = None) -> Provisioning:
        """Leaves the tree's own files, and what it is given."""
        provisioning = self._provisioning(position.tree)
        try:
            provisioning.clear(anew)
            self._check_out(position.tree)
        except (GitFailed, PermissionError):
            # A run may have left anything, such as a folder that cannot be written to.
            self._start_afresh(provisioning, position.tree)
        self._supplier.lender.give(self.root, self._given_files(position.tree))
        self._supplier.lender.link_neighbours(self.root, self._supplier.declarations.neighbours)
        self._files.write_git_dir(position.commit)
        self._runners.clear()
        self._is_used = False
        return provisioning

    def _start_afresh(self, provisioning: Provisioning, tree: TreeId) -> None:
        remove(self.root)
        self.root.mkdir()
        self._files.forget()
        provisioning.clear()
        try:
            self._check_out(tree)
        except GitFailed as failed:
            message = f"the files could not be checked out in {self.root}\n{failed.message}"
            raise EnvironmentFault("no_checkout", message, "make room on that disk, or mend what git names") from None

    def _check_out(self, tree: TreeId) -> None:
        declarations = self._supplier.declarations
        remove(self.root / ".git")
        kept = self._kept(tree)
        # Git does not write a file again when only the way to convert it has changed.
        converting = digest(conversions(self._source), declarations.attributes(tree)).encode()
        record = self._slot.folder / "converted"
        if read_if_present(record) != converting:
            self._files.forget()
            sweep(self.root, os.listdir(self.root), kept)
            record.write_bytes(converting)
        self._files.check_out(tree)
        sweep(self.root, [*self._files.untracked(), *self._files.inner_git_dirs(tree)], kept)
        self._submodules.fill(self._hookless, tree, declarations.submodules(tree), kept)

    def _blame(self, failed: CommandFailed, tree: TreeId) -> SetupFailed:
        """It is the change's doing only if the same works for the base, here and now."""
        if self._supplier.may_be_to_blame(tree, failed):
            with suppress(CommandFailed):
                base = Position(self._base, self._supplier.declarations.base_tree)
                self._furnish(base, anew=installed_by(failed.command))
                return SetupBroken(failed.command, failed.finished)
        return SetupImpossible(failed.command, failed.finished)

    def _failed_install(self) -> SetupFailed | None:
        failed = next((each.failed for each in self._premises.installations.current.values() if each.failed), None)
        return SetupImpossible(failed[0], Finished(1, failed[1])) if failed else None

    def _write(self, path: str, content: bytes) -> None:
        place = self.root / path
        if not is_inside(self.root, path):
            raise Refusal("bad_path", f"{path} leads out of the checkout", "replace the link above it by a folder")
        mode = place.stat().st_mode if place.is_file() else 0o644
        remove(place)
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(content)
        place.chmod(mode)
        drop_stale_bytecode(place.with_name("__pycache__"))

    def _run(self, command: str, seconds: float, confined: bool) -> Finished:
        self._is_used = True
        if confined not in self._runners:
            checkout = OwnCheckout(self._hookless, self.root, self.scratch, self._supplier.lender.checkouts)
            runner_for = self._site.runner_for
            if runner_for:
                self._runners[confined] = runner_for(checkout)
            elif confined and self._settings.sandbox.enabled and has_sandbox():
                self._runners[confined] = attended_sandbox(checkout, self._settings, self._has_run_plainly)
            else:
                self._runners[confined] = plain_runner(checkout)
                self._has_run_plainly = True
        return self._runners[confined](command, self.root, seconds)

    def _run_setup(self, command: str) -> Finished:
        """Each command may make the environment that the next one runs in."""
        self._runners.clear()
        return self._run(command, self._seconds, confined=False)

    @contextmanager
    def _visiting_base(self) -> Iterator[None]:
        before = self._position
        self.move_to(self._base)
        yield
        if before:
            self.move_to(*before)

    def _failure_on_base(self, check: str) -> str | None:
        """What it prints. None if it passes there, or runs out of time, which no file would mend."""
        known = [finished for command, finished in self._base_failures.items() if check in command]
        finished = known[-1] if known else self.run(check, self._seconds)
        return finished.tail if finished.code else None

    def _try_on_base(self, check: str, needs: Needs) -> Finished:
        self._give(needs)
        try:
            self._furnish(Position(self._base, self._supplier.declarations.base_tree))
        except CommandFailed as failed:
            self._has_trial_failed |= installed_by(failed.command) is not None
            return failed.finished
        return self._run(check, self._seconds, confined=False)

    def _give(self, needs: Needs) -> None:
        self._supplier.needs = needs
        self._is_used = True
        self._base_failures.clear()

    def _given_files(self, tree: TreeId) -> list[str]:
        return [*self._supplier.ignored_files(tree), *self._supplier.declarations.absent_from(tree, self._asked_for)]

    def _kept(self, tree: TreeId) -> set[str]:
        return {*self._premises.installations.paths, *self._given_files(tree)}

    def _provisioning(self, tree: TreeId) -> Provisioning:
        return Provisioning(self._supplier, self._premises, tree)

    @cached_property
    def _slot(self) -> Slot:
        return take_slot(self._source, self._site.runner_for is not None, self._site.announce)

    @cached_property
    def _hookless(self) -> Hookless:
        return without_hooks(self._source)

    @cached_property
    def _files(self) -> BorrowedTree:
        return BorrowedTree(self._hookless, self.root, self._slot.folder / "index")

    @cached_property
    def _submodules(self) -> Submodules:
        return Submodules(self.root, self._slot.folder, self._supplier.lender.checkouts, is_ours=True)

    @cached_property
    def _premises(self) -> Premises:
        installations = Installations(self.root, self._slot.folder, _SHELF_ROOM)
        return Premises(self.root, installations, self._files.untracked, self._run_setup, self._site.announce)

    @cached_property
    def _settings(self) -> Settings:
        return self._site.settings or load_settings(None)

    @cached_property
    def _known(self) -> KnownNeeds:
        return KnownNeeds(pool_folders(self._source))

    @cached_property
    def _asked_for(self) -> list[str]:
        return self._supplier.lender.asked_for(self._settings.worktree.copy)

    @cached_property
    def _supplier(self) -> Supplier:
        is_loops = self._site.runner_for is not None
        lender = Lender(self._source, self._site.started_in if is_loops else self._source.project)
        extra = self._settings.worktree.setup if is_loops else ()
        supplier = Supplier(Declarations(self._source, self._base), lender, self._recipe.setup, extra)
        supplier.needs = self._known.needs
        supplier.checks = self._recipe.checks
        return supplier


@contextmanager
def building_checkout(source: Repository, base: CommitId, recipe: Recipe, site: Site) -> Iterator[BuildingCheckout]:
    """Ours alone within the block, and free of cost until it is first moved. `source` lends what `base` needs."""
    checkout = BuildingCheckout(source, base, recipe, site)
    try:
        yield checkout
    finally:
        checkout.close()
