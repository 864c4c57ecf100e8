"""The guide's example project, and what happens in it between the commands that the guide shows.

A comment such as `<!-- offstage: write_the_spec -->` in the guide calls the method of that name.
"""

import json
import sys
from pathlib import Path

PRICES = """\
def total(prices):
    return sum(prices) + shipping(sum(prices))


def shipping(amount):
    return 0 if amount >= 50 else 5
"""
TESTS = """\
from shop.prices import shipping, total


def test_total_adds_shipping():
    assert total([10, 20]) == 35


def test_shipping_is_free_from_50():
    assert shipping(50) == 0
"""
SPEC = """\
# Add a discount

`discounted(amount, percent)` takes that percentage off an amount.

## Acceptance criteria

1. 10% off 200 is 180.
2. A percentage over 100 raises `ValueError`.
"""
DISCOUNT = """\
def discounted(amount, percent):
    if percent > 100:
        raise ValueError("more than everything")
    return amount - amount * percent / 100
"""
DISCOUNT_TESTS = """\
import pytest

from shop.discount import discounted


def test_ten_percent():
    assert discounted(200, 10) == 180


def test_too_much():
    with pytest.raises(ValueError):
        discounted(200, 101)
"""
BACKLOG = """\
- [ ] Add tax
  ## Acceptance criteria
  1. `with_tax(100)` is 120.
- [ ] Show a price
  ## Acceptance criteria
  1. `shown(5)` is "$5.00".
"""


def verdict(*tests):
    answers = "".join(f"{number}. Met: `{test}`\n" for number, test in enumerate(tests, 1))
    return f"## Acceptance criteria\n\n{answers}\nVerdict: pass\n"


def agents_variables(session):
    return {"CLAUDE_CODE_CHILD_SESSION": "1", "CLAUDE_CODE_SESSION_ID": session}


class Shop:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.repo = sandbox.repo("home/shop")
        files = {"shop/__init__.py": "", "shop/prices.py": PRICES, "tests/test_prices.py": TESTS}
        self.repo.commit({**files, "README.md": "# Teh shop\n", "src/app.py": None, ".gitignore": "__pycache__/\n"})
        self.server = sandbox.bare("shop.git")
        self.bobs_home = sandbox.folder / "bob"
        self.bobs_clone = None

    def bend_a_test(self):
        self.repo.git("switch", "-qc", "express")
        rule = "(amount, express=False):\n    if express:\n        return 15\n    return 0 if amount > 50"
        code = PRICES.replace("(amount):\n    return 0 if amount >= 50", rule)
        tests = TESTS.replace("(50)", "(51)") + "\n\ndef test_express():\n    assert shipping(10, express=True) == 15\n"
        self.repo.commit({"shop/prices.py": code, "tests/test_prices.py": tests}, "Add express shipping")

    def drop_the_branch(self):
        self.repo.git("switch", "-q", "main")
        self.repo.git("branch", "-qD", "express")

    def rush_to_the_code(self):
        self.repo.write({"shop/discount.py": DISCOUNT})
        self.repo.git("add", "shop/discount.py")

    def write_the_spec(self):
        self.repo.git("rm", "-qf", "shop/discount.py")
        self.repo.write_artifact(SPEC)

    def write_the_code(self):
        self._commit({"shop/discount.py": DISCOUNT, "tests/test_discount.py": DISCOUNT_TESTS}, "Add a discount")

    def review_the_discount(self):
        self._review("test_ten_percent", "test_too_much")

    def reproduce_the_bug(self):
        tests = f"{TESTS}\n\ndef test_empty_basket_is_free():\n    assert total([]) == 0\n"
        self._commit({"tests/test_prices.py": tests}, "Show the charge for an empty basket")

    def fix_the_bug(self):
        code = PRICES.replace("shipping(sum(prices))", "shipping(sum(prices)) if prices else 0")
        self._commit({"shop/prices.py": code}, "Charge nothing for an empty basket")
        self._as_agent("author", "advance")
        self._review("test_empty_basket_is_free")
        self._as_agent("author", "land")

    def mend_a_typo(self):
        self.repo.write({"README.md": "# The shop\n"})

    def prepare_the_night(self):
        (self.sandbox.home / "backlog.md").write_text(BACKLOG)
        command = f"{sys.executable} {Path(__file__).with_name('night_agent.py')}"
        (self.sandbox.home / ".automaton/config.toml").write_text(f"[agent]\ncommand = {json.dumps(command)}\n")

    def add_a_remote(self):
        self.repo.git("remote", "add", "origin", self.server)
        self.repo.git("push", "-qu", "origin", "main")

    def let_bob_clone(self):
        self.bobs_home.mkdir()
        config = (self.sandbox.home / ".gitconfig").read_text()
        (self.bobs_home / ".gitconfig").write_text(config.replace("Ada", "Bob").replace("ada@", "bob@"))
        self.bobs_clone = self.sandbox.clone(self.server, "bob/shop", join=False)

    def hand_over_bobs_key(self):
        (self.sandbox.home / "bob.pub").write_text((self.bobs_home / ".automaton/keys/approver.pub").read_text())

    def skip_the_hooks(self):
        self.bobs_clone.commit({"shop/prices.py": PRICES.replace("5\n", "0\n")}, "Make shipping free", hooks=False)

    def let_an_agent_make_a_quick_change(self):
        self._as_agent("author", "new", "Describe the shop", "--quick")
        self._commit({"README.md": "# The shop\n\nIt works out prices.\n"}, "Describe the shop")
        self._as_agent("author", "advance", code=3)
        self.repo.git("push", "-q", "origin", "HEAD")

    def _as_agent(self, session, *words, code=0):
        self.repo.auto(*words, env=agents_variables(session), code=code)

    def _commit(self, files, message):
        self.repo.write(files)
        self.repo.git("add", *files)
        self.repo.git("commit", "-qm", message, env=agents_variables("author"))

    def _review(self, *tests):
        self._as_agent("reviewer", "brief", "--reviewer")
        self.repo.write_artifact(verdict(*tests))
        self._as_agent("reviewer", "advance")
