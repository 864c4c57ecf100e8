"""Made-up credentials. They are put together here, so that no scanner takes this source for a leak."""

import random
import string
import subprocess

LETTERS = string.ascii_letters + string.digits


def noise(length, alphabet=LETTERS, seed=0):
    return "".join(random.Random(f"{seed} {length}").choices(alphabet, k=length))


def github_token(seed=0):
    return "ghp" + "_" + noise(36, seed=seed)


def published(repo):
    """Every object of the ledger and of the notes, in lower case, as a task's id would have it."""
    listed = repo.git("rev-list", "--objects", "--no-object-names", "--glob=refs/automaton/led*", "--glob=refs/notes")
    done = subprocess.run(["git", "cat-file", "--batch"], cwd=repo.path, input=listed.encode(), capture_output=True)
    assert b"Automaton-Event" in done.stdout
    return done.stdout.decode(errors="replace").lower()


def has_leaked(repo, secret):
    """Even its first half."""
    return secret[4:20].lower() in published(repo)
