"""A project in full swing, made of real events."""

import time

from gitflow_agent.loop.messages import Said, log
from gitflow_agent.tasks import steering
from gitflow_agent.tasks.advance import advance
from gitflow_agent.tasks.approve import sign, submitted_request
from gitflow_agent.tasks.create import create_task
from tests.evidence import shop
from tests.replay import replayed

HOSTILE = "[bold red]x[/] [@click=app.quit]y \x1b[2J\x1b]0;owned\x07 <img src=x onerror=alert(1)></script> \u202e"
LIMITS_SPEC = """# Limit the rate of sign-in attempts

## Goal
After five failed attempts in ten minutes, an account is locked
for a quarter of an hour.

## Done when
- The sixth attempt gets 429, with a Retry-After header.
- A successful sign-in resets the count.
- Unknown accounts answer in the same way and the same time.

## Not part of this
CAPTCHAs, and limits by IP address.
"""


def submitted(ledger, title, spec, **fields):
    task = create_task(ledger, title, **fields)
    (ledger.repository.root / task.artifact).write_text(spec)
    return advance(ledger, task)


def implementing(ledger, signer, title, **fields):
    task = submitted(ledger, title, f"# {title}\n\nAs the title says.\n", **fields)
    return sign(ledger, submitted_request(ledger, task), signer)


@replayed
def short_cut(repo, words):
    """A task that waits for a person, with `words` in its request, a criterion, an untested line and a bent test."""
    old = {"shop/__init__.py": "", "tests/__init__.py": "", shop.CODE: shop.PRICES, shop.TESTS: shop.UNITTEST_TESTS}
    repo.commit(old, hooks=False)
    repo.set_checks(shop.UNITTEST)
    task = repo.approved("Discounts", spec=f"{shop.SPEC}3. {words} (by eye)\n")
    code = shop.PRICES.replace("sum(prices)", f"max(prices)  # {words}") + shop.DISCOUNT
    tests = shop.UNITTEST_TESTS.replace("[1, 2]), 3)", f"[1, 2]), 2)  # {words}") + shop.DISCOUNT_TESTS
    repo.commit({shop.CODE: code.replace("< 0:", f"< 0:  # {words}"), shop.TESTS: tests})
    repo.write({repo.json("advance")["artifact"]: shop.VERDICT})
    repo.auto("advance", code=3)
    return task


def spend(ledger, task, cost, model="small-model", tokens=1000, loop=None):
    usage = [{"model": model, "cost_usd": cost, "tokens": tokens}]
    ledger.append("spend", {"call": f"{ledger.index.length():020x}", "task": task.id, "loop": loop, "usage": usage})


def tick(ledger, task, score, loop=None):
    fields = {"task": task.id, "loop": loop, "phase": "implement", "outcome": "passed" if score >= 0.8 else "failed"}
    ledger.append("tick", {"tick": f"{ledger.index.length():020x}", "score": score, **fields})


def say(ledger, task, sender, text, loop="night"):
    log(ledger.repository, Said(time.time(), loop, task.id, "note", sender, "", text, {}))


def busy_project(ledger, signer):
    """Returns the tasks by a word for each."""
    ledger.append("loop", {"loop": "night", "source": "backlog", "workflow": "standard"})
    limits = submitted(ledger, "Limit the rate of sign-in attempts", LIMITS_SPEC, priority=1, scope=["src/auth/"])
    export = implementing(ledger, signer, "Export invoices as CSV")
    steering.ask(ledger, export, "Should amounts use the customer's currency, or ours?")
    flaky = implementing(ledger, signer, "Fix the flaky checkout test")
    search = implementing(ledger, signer, "Search orders by customer")
    for task, score, cost in ((flaky, 0.3, 0.62), (flaky, 0.45, 0.71), (search, 0.55, 0.34), (search, 0.85, 0.28)):
        spend(ledger, task, cost, "large-model" if task is flaky else "small-model", int(cost * 90_000), "night")
        tick(ledger, task, score, "night")
    ledger.append("park", {"task": flaky.id, "reason": "verifier_failed", "text": "no better score in 3 ticks"})
    unlock = create_task(ledger, "Let support unlock an account", after=[limits.id])
    create_task(ledger, "Email the owner of a locked account", after=[limits.id, unlock.id], priority=3)
    say(ledger, search, "verifier", "0.55: a customer without orders raises KeyError")
    say(ledger, search, "agent", "Handled the empty case, and added a test for it")
    say(ledger, search, "verifier", "0.85: meets the spec")
    return {"limits": limits, "export": export, "flaky": flaky, "search": search, "unlock": unlock}
