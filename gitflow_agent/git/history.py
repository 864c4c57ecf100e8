"""Walking the history of code."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from gitflow_agent.git.location import quick_git
from gitflow_agent.git.ref_files import LeftToGit, read_branch_everywhere
from gitflow_agent.git.repository import OWN_IDENTITY, Repository
from gitflow_agent.rules.errors import EnvironmentFault
from gitflow_agent.rules.ids import CommitId, TreeId

_PATHS_ASKED = 200
_COMMITS_ASKED = 500


class Revision(NamedTuple):
    id: CommitId
    tree: TreeId
    parents: list[CommitId]


def first_parent_line(repository: Repository, head: CommitId, known: Iterable[CommitId]) -> list[Revision]:
    """Oldest first: the commit where the line leaves what `known` reaches (or the root), then the rest up to `head`."""
    output = repository.run("rev-list", *_line_options(head, known), "--no-commit-header", "--format=%H %T %P", "--")
    line = _revisions(output)[::-1]
    if line and not line[0].parents:
        # Git shows a shallow clone's oldest commits as having no parents.
        if b"\nparent " in repository.objects.content(line[0].id).partition(b"\n\n")[0]:
            message = f"the history before {line[0].id[:12]} is missing from this shallow clone"
            raise EnvironmentFault("missing_history", message, "run `git fetch --unshallow`")
        return line
    start = line[0].parents[0] if line else head
    return [Revision(start, repository.tree(start), []), *line]


def steps_off_line(repository: Repository, head: CommitId, tip: CommitId) -> int | None:
    """How many commits the first-parent line of `head` has beyond that of `tip`. None if they never meet."""
    options = ("--first-parent", "--exclude-first-parent-only", "--count")
    steps = int(repository.run("rev-list", *options, head, f"^{tip}", "--"))
    return steps if repository.resolve(f"{head}~{steps}") else None


def first_parents(repository: Repository, head: str) -> list[CommitId]:
    """All of that line, newest first."""
    return commit_ids(repository.run("rev-list", "--first-parent", head, "--"))


def parents_by_commit(repository: Repository, head: str, known: str | None) -> dict[str, list[str]]:
    """For the commits that `head` reaches. Git leaves out what `known` reaches, if dates allow."""
    excluded = [f"^{known}"] if known else []
    lines = repository.run("rev-list", "--parents", "--ignore-missing", head, *excluded, "--").splitlines()
    return {commit: parents for commit, *parents in (line.split(" ") for line in lines)}


def trailers_by_commit(
    repository: Repository, key: str, heads: list[CommitId], known: list[CommitId]
) -> dict[CommitId, list[str]]:
    """The words of that trailer in each commit, newest first."""
    trailers = f"--format=%H %(trailers:key={key},valueonly,unfold,separator=%x20)"
    revisions = [*heads, *(f"^{commit}" for commit in known)]
    output = repository.run("rev-list", "--ignore-missing", "--no-commit-header", trailers, *revisions, "--")
    return {CommitId(words[0]): words[1:] for words in map(str.split, output.split("\n")) if words}


def touching(repository: Repository, head: CommitId, known: Iterable[CommitId], paths: list[str]) -> set[CommitId]:
    """The commits of that line which change any of `paths`."""
    limited = _literal(paths) if len(paths) <= _PATHS_ASKED else []
    return set(commit_ids(repository.run("rev-list", *_line_options(head, known), "--", *limited)))


def last_touching(repository: Repository, head: CommitId, paths: list[str], limit: int) -> list[Revision]:
    """The latest commits of the first-parent line that change any of `paths`, newest first."""
    options = ("--first-parent", f"--max-count={limit}", "--no-commit-header", "--format=%H %T %P")
    return _revisions(repository.run("rev-list", *options, head, "--", *_literal(paths[:_PATHS_ASKED])))


def newest_on_branches(repository: Repository, limit: int) -> list[Revision]:
    """Of all branches, with those of pull and merge requests as the hosts keep them."""
    refs = ("--branches", "--remotes", "--glob=refs/pull", "--glob=refs/merge-requests")
    options = (f"--max-count={limit}", "--no-commit-header", "--format=%H %T %P")
    return _revisions(repository.run("rev-list", *options, *refs, "--"))


def culprits(repository: Repository, base: CommitId, head: CommitId, paths: list[str]) -> list[str]:
    """Short ids of the commits after `base` that change any of `paths`."""
    arguments = ("--abbrev-commit", head, f"^{base}", "--", *_literal(paths[:_PATHS_ASKED]))
    return repository.run("rev-list", *arguments).split()


def trailer_values(repository: Repository, key: str, head: CommitId, known: CommitId) -> list[str]:
    trailers = f"--format=%(trailers:key={key},valueonly)"
    return list(
        dict.fromkeys(repository.run("rev-list", "--no-commit-header", trailers, head, f"^{known}", "--").split())
    )


def commits_after(repository: Repository, head: CommitId, known: Iterable[CommitId], limit: int) -> list[Revision]:
    """Newest first, side branches included."""
    options = ("--ignore-missing", f"--max-count={limit}", "--no-commit-header", "--format=%H %T %P")
    output = repository.run("rev-list", *options, head, *(f"^{commit}" for commit in known), "--")
    return _revisions(output)


def last_mention(repository: Repository, text: str, head: CommitId, known: CommitId) -> CommitId | None:
    """The latest commit after `known` whose message holds the text."""
    options = ("--ignore-missing", "--max-count=1", "--fixed-strings", f"--grep={text}")
    return _commit(repository.run("rev-list", *options, head, f"^{known}", "--"))


def not_on_branch(repository: Repository, commits: list[CommitId], branch: str) -> set[CommitId]:
    """Those that this clone has, and that the branch lacks both here and as the remotes are known to have it."""
    tips = ("--not", f"refs/heads/{branch}", f"--remotes=*/{branch}")
    listed = quick_git(repository.folder, "rev-list", "--ignore-missing", *commits, *tips, "--", env=repository.env)[1]
    return set(commit_ids(listed)) & set(commits)


def merged_with(repository: Repository, commit: CommitId, head: CommitId) -> CommitId:
    """The first commit of the first-parent line up to `head` that has `commit`, which must be in that history."""
    line = first_parent_line(repository, head, [commit])
    if line[0].id == commit:
        return commit
    descendants = set(repository.run("rev-list", "--ancestry-path", head, f"^{commit}", "--").split())
    return next(revision.id for revision in line if revision.id in descendants)


def merge_base(repository: Repository, head: CommitId, *others: CommitId) -> CommitId | None:
    """The latest commit that `head` shares with any of the others."""
    return _commit(repository.ask_once(("merge-base",), head, *others))


def merge_bases(repository: Repository, first: CommitId, second: CommitId) -> list[CommitId]:
    """There are several where each has merged the other."""
    return commit_ids(repository.ask_once(("merge-base", "--all"), first, second))


def last_before(repository: Repository, head: CommitId, days: int) -> CommitId | None:
    """The latest commit of the first-parent line that is at least so many days old."""
    return _commit(repository.run("rev-list", "-1", "--first-parent", f"--before={days} days ago", head))


def common_ancestor(repository: Repository, commits: list[CommitId]) -> CommitId | None:
    """The latest commit that all of them share."""
    shared: list[CommitId] = []
    for start in range(0, len(commits), _COMMITS_ASKED):
        found = repository.ask("merge-base", "--octopus", *shared, *commits[start : start + _COMMITS_ASKED])
        if found is None:
            return None
        shared = [CommitId(found)]
    return shared[0] if shared else None


def message_of(repository: Repository, commit: CommitId) -> bytes:
    return repository.objects.content(commit).partition(b"\n\n")[2]


def subject(repository: Repository, commit: CommitId) -> str:
    return message_of(repository, commit).partition(b"\n")[0].decode(errors="replace")


def branch_tips(repository: Repository, branch: str) -> list[CommitId]:
    """The local branch, then what the remotes are known to have of it."""
    with suppress(LeftToGit):
        return list(dict.fromkeys(read_branch_everywhere(repository.location, branch).values()))
    local = f"refs/heads/{branch}"
    refs = repository.refs(local, f"refs/remotes/*/{branch}")
    return list(dict.fromkeys(tip for name, tip in refs.items() if name == local or name.startswith("refs/remotes/")))


def newest_of(repository: Repository, tips: list[CommitId]) -> CommitId:
    """Of a branch's tips, as `branch_tips` gives them: a remote's if it is ahead, and otherwise the first."""
    first, *others = tips
    return next((other for other in others if repository.is_ancestor(first, other)), first)


def newest_tip(repository: Repository, branch: str) -> CommitId | None:
    tips = branch_tips(repository, branch)
    return newest_of(repository, tips) if tips else None


def scratch_commit(repository: Repository, tree: TreeId, parents: Iterable[CommitId] = ()) -> CommitId:
    """For git commands that take no tree. No ref ever leads to it."""
    repository.objects.flush()
    arguments = [word for parent in parents for word in ("-p", parent)]
    return CommitId(repository.run("commit-tree", *arguments, tree, input=b"Scratch", env=OWN_IDENTITY))


def _commit(output: str | None) -> CommitId | None:
    return CommitId(output) if output else None


def commit_ids(output: str | None) -> list[CommitId]:
    return [CommitId(word) for word in (output or "").split()]


def _revisions(output: str) -> list[Revision]:
    rows = map(str.split, output.splitlines())
    return [Revision(CommitId(commit), TreeId(tree), list(map(CommitId, parents))) for commit, tree, *parents in rows]


def _line_options(head: CommitId, known: Iterable[CommitId]) -> list[str]:
    return ["--first-parent", "--ignore-missing", head, *(f"^{commit}" for commit in known)]


def _literal(paths: list[str]) -> list[str]:
    return [f":(top,literal){path}" for path in paths]
