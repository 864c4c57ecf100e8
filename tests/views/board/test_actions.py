"""What the board does with a reply that the ledger will not take, and with a finished task."""

from tests.credentials import github_token, has_leaked


def test_a_reply_with_a_credential_is_refused_and_kept_for_mending(repo, board):
    task, token = repo.new(), github_token()
    repo.auto("ask", task, "Which token?", code=None)
    terminal = board()
    terminal.shows("w answer")
    terminal.press("w")
    terminal.shows("Your answer")
    terminal.type(f"The one in the vault {token}")
    terminal.press("Enter")
    terminal.shows("Not done", "holds a GitHub token")
    terminal.press("Escape")
    terminal.shows("w answer", gone=["answer…", "Not done"])
    terminal.press("w")
    terminal.shows(f"The one in the vault {token}")
    terminal.press(*["BSpace"] * len(token), "Enter")
    terminal.shows("[Inbox 0]")
    assert repo.json("show", task)["feedback"][-1]["text"] == "The one in the vault" and not has_leaked(repo, token)


def test_a_finished_task_is_in_the_inbox_and_lands_from_there(repo, board):
    task = repo.completed({"app.py": "greet()\n"})
    repo.git("switch", "-q", "main")
    terminal = board()
    terminal.shows("[Inbox 1]", "m land")
    terminal.press("m")
    terminal.shows("Land this?")
    terminal.press("y")
    terminal.shows("[Inbox 0]")
    assert repo.json("show", task)["phase"] == "landed" and repo.git("show", "main:app.py") == "greet()"


def test_a_change_that_conflicts_with_the_trunk_is_not_offered_for_signing(repo, board):
    task = repo.new("Greet", "--quick", "--start")
    repo.commit({"src/app.py": "greet()\n"})
    repo.auto("advance", code=None)
    repo.git("switch", "-q", "main")
    repo.commit({"src/app.py": "wave()\n"}, hooks=False)
    terminal = board()
    terminal.shows("a approve")
    terminal.press("a")
    terminal.shows("Not done", "conflict")
    assert repo.json("show", task)["waiting"] == "approval"
