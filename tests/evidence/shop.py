"""A small project with real tests, and a spec for a change to it."""

PRICES = """\
def total(prices):
    return sum(prices)


def with_tax(amount):
    return amount * 1.2


def label(name):
    return name.strip().title()


def shipping(weight):
    if weight > 10:
        return 9
    return 4
"""
PYTEST_TESTS = """\
import pytest

from shop import prices


def test_total():
    assert prices.total([1, 2]) == 3


def test_tax():
    assert prices.with_tax(10) == pytest.approx(12, abs=0.001)


def test_label():
    assert prices.label(" tea cup ") == "Tea Cup"


@pytest.mark.parametrize(("weight", "cost"), [(1, 4), (11, 9)])
def test_shipping(weight, cost):
    assert prices.shipping(weight) == cost
"""
UNITTEST_TESTS = """\
import unittest

from shop import prices


class Prices(unittest.TestCase):
    def test_total(self):
        self.assertEqual(prices.total([1, 2]), 3)

    def test_shipping(self):
        self.assertEqual(prices.shipping(1), 4)
        self.assertEqual(prices.shipping(11), 9)
"""
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest"
UNITTEST = "python -m unittest"
CODE = "shop/prices.py"
TESTS = "tests/test_prices.py"

SPEC = """\
# Discounts

## Acceptance criteria

1. `discount(50)` is 45.
2. A negative amount raises `ValueError`.
"""
DISCOUNT = """

def discount(amount):
    if amount < 0:
        raise ValueError
    return amount - 5
"""
DISCOUNT_TESTS = """
    def test_discount(self):
        self.assertEqual(prices.discount(50), 45)

    def test_negative(self):
        self.assertRaises(ValueError, prices.discount, -1)
"""
VERDICT = "## Acceptance criteria\n1. Met: `test_discount`\n2. Met: `Prices.test_negative`\n\nVerdict: pass\n"


def shop(sandbox, tests=UNITTEST_TESTS, more=()):
    repo = sandbox.repo()
    files = {".gitignore": "__pycache__/\nlib/\n", "shop/__init__.py": "", "tests/__init__.py": ""}
    repo.commit({**files, CODE: PRICES, TESTS: tests, **dict(more)}, "Open the shop")
    return repo


def evidence_of(repo, files, code, check=UNITTEST):
    """Of one commit on a branch of its own, in a repository with no ledger."""
    repo.git("checkout", "-qB", "work", "main")
    repo.commit(files)
    return repo.json("evidence", "main..work", "--check", check, code=code)


def spec_with(*criteria, more=""):
    return (
        "# Work\n\n## Acceptance criteria\n\n" + "".join(f"{n}. {text}\n" for n, text in enumerate(criteria, 1)) + more
    )


def verdict_with(*answers):
    listed = "".join(f"{number}. Met: {answer}\n" for number, answer in enumerate(answers, 1))
    return f"## Acceptance criteria\n{listed}\nVerdict: pass\n"
