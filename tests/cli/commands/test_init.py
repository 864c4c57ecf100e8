"""`init` in a repository that has a remote."""

from tests.terminal import converse

ALONE = "on this disk alone"


def test_only_a_persons_word_publishes_the_ledger_and_until_then_they_are_told(sandbox):
    repo, remote = sandbox.repo(), sandbox.bare()
    repo.git("remote", "add", "origin", remote)
    init = ["git", "automaton", "init", "--approver-key", sandbox.key("ada")]
    assert "`git automaton sync origin`" in converse(repo, [*init, "--yes"])
    assert ALONE in converse(repo, init, ("Publish the ledger on origin", ""))
    assert ALONE in repo.auto("doctor").stdout and not remote.tip()
    repo.auto("uninstall", "--purge", "--yes")
    assert ALONE not in converse(repo, init, ("Start the ledger", "y"), ("Publish the ledger on origin", "y"))
    assert remote.tip() == repo.tip() and ALONE not in repo.auto("doctor").stdout


def test_where_the_team_has_a_ledger_init_points_to_join(sandbox, remote):
    other = sandbox.clone(remote, "other", join=False)
    init = ["git", "automaton", "init", "--approver-key", sandbox.key("bo")]
    assert "`git automaton join origin`" in converse(other, init, ("separate ledger", ""), code=1)
    assert not other.tip()
    assert "uninstall --purge" in other.run(*init, "--yes").stderr
