from hypothesis import example, given, settings
from hypothesis import strategies as st

from gitflow_agent.changes.measure import change_between, replay_change
from gitflow_agent.git.diffs import changed_paths
from gitflow_agent.git.merges import merge_trees
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.trees import EXECUTABLE, FILE, TreeEditor

TEXTS = [b"a\nb\nc\nd\ne\n", b"A\nb\nc\nd\ne\n", b"a\nb\nc\nd\nE\n", b"x\nb\nc\nd\ne\n", b"\0"]
PATHS = st.sampled_from(["a", "a/b", "a.txt", "d/f", "d/g", "e/f", "é"])
FILES = st.dictionaries(PATHS, st.tuples(st.sampled_from([FILE, FILE, EXECUTABLE]), st.sampled_from(TEXTS)), max_size=3)
SIDES = st.tuples(FILES, st.dictionaries(PATHS, st.none() | PATHS, max_size=2))


def edited(files, side):
    """A side edits some files, and renames or deletes others."""
    edits, moves = side
    moved = {moves.get(path, path): file for path, file in files.items()}
    return {path: file for path, file in (moved | edits).items() if path}


def test_a_merge_is_the_one_that_git_makes(sandbox, long):
    repo = sandbox.repo()
    repository, outcomes = Repository.discover(repo.path), set()

    def tree(files):
        editor = TreeEditor(repository.objects, None)
        for path, (mode, text) in files.items():
            if not (path == "a/b" and "a" in files):
                editor.put(path, (mode, bytes.fromhex(repository.objects.add("blob", text))))
        return editor.write(repository.objects.add)

    @settings(max_examples=3000 if long else 60)
    @given(FILES, SIDES, SIDES)
    @example({"d/f": (FILE, TEXTS[0])}, ({}, {"d/f": "e/f"}), ({"d/g": (FILE, TEXTS[4])}, {}))
    @example({"d/f": (FILE, TEXTS[0])}, ({"d/g": (FILE, TEXTS[4])}, {}), ({}, {"d/f": "e/f"}))
    @example({"a": (FILE, TEXTS[0])}, ({}, {"a": "é"}), ({"a": (FILE, TEXTS[1])}, {}))
    def check(start, our_side, their_side):
        base, ours, theirs = tree(start), tree(edited(start, our_side)), tree(edited(start, their_side))
        merged = merge_trees(repository, base, ours, theirs)
        repository.objects.flush()
        assert changed_paths(repository, base, theirs) == sorted(
            repo.git("diff-tree", "-r", "-z", "--name-only", base, theirs).split("\0")[:-1]
        )
        root = repo.git("commit-tree", "-m", "base", base)
        sides = [repo.git("commit-tree", "-m", "side", "-p", root, each) for each in (ours, theirs)]
        done = repo.run("git", "merge-tree", "--write-tree", *sides, code=None)
        outcomes.add(bool(merged.conflicts))
        assert bool(merged.conflicts) == bool(done.returncode)
        assert merged.conflicts or merged.tree == done.stdout.strip()
        if change := change_between(repository, root, theirs):
            replayed = replay_change(repository, change, ours)
            assert replayed.conflicts if merged.conflicts else replayed == merged

    check()
    assert outcomes == {True, False}


def test_a_merge_driver_has_no_say_wherever_it_is_named(sandbox):
    repo = sandbox.repo()
    repo.write(dict.fromkeys([sandbox.home / ".config/git/attributes", ".git/info/attributes"], "* merge=union\n"))
    repo.commit({".gitattributes": "* merge=union\n"})
    repo.git("config", "merge.default", "union")
    trees = []
    for text in ("base\n", "ours\n", "theirs\n"):
        repo.commit({"a": text})
        trees.append(repo.head("HEAD^{tree}"))
    assert merge_trees(Repository.discover(repo.path), *trees).conflicts == ["a"]
