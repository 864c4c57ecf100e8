import pytest

from tests.evidence.shop import (
    CODE,
    DISCOUNT,
    DISCOUNT_TESTS,
    PRICES,
    TESTS,
    UNITTEST,
    UNITTEST_TESTS,
    shop,
    spec_with,
    verdict_with,
)


def with_tests(**bodies):
    return UNITTEST_TESTS + "".join(f"\n    def test_{name}(self):\n        {body}\n" for name, body in bodies.items())


def proofs(sandbox, files, answers, more=""):
    """`answers` has the verdict's for each criterion. Returns how each was or was not shown."""
    repo = shop(sandbox).init("--check", UNITTEST)
    repo.approved("Work", spec=spec_with(*answers, more=more))
    repo.commit(files)
    repo.write({repo.json("advance")["artifact"]: verdict_with(*answers.values())})
    return [(each["shown"], each["how"]) for each in repo.json("evidence", code=None)["criteria"]]


def test_a_good_test_does_not_cover_for_another_claim(sandbox):
    tests = UNITTEST_TESTS + DISCOUNT_TESTS.replace(
        "    def test_negative", "    @unittest.skip('')\n    def test_negative"
    )
    answers = {
        "It takes 5 off.": "`test_discount`, since `discount(50)` gives `45`",
        "It refuses a negative amount.": "`test_discount`, `test_negative`",
        "It rounds.": "`test_discount`, `test_rounding`",
        "A manual discount is logged.": "`README.md`",
    }
    found = proofs(sandbox, {CODE: PRICES + DISCOUNT, TESTS: tests, "README.md": "Discounts\n"}, answers)
    assert found[0][0]
    assert found[1:] == [
        (False, "`test_negative` is skipped"),
        (False, "no test that ran is called `test_rounding`"),
        (False, "no test that ran is called `README.md`"),
    ]


@pytest.mark.parametrize(
    ("files", "criterion", "how"),
    [
        ({"README.md": "Discounts are here.\n"}, "It takes 5 off.", "only documentation has changed"),
        (
            {"shop/discounts.py": '"""To do."""\n', TESTS: with_tests(it="import shop.discounts")},
            "It takes 5 off.",
            "only a missing name",
        ),
        (
            {"shop/rates.json": "{}", TESTS: with_tests(it="open('shop/rates.json').close()")},
            "Tea is taxed at 7.",
            "only a missing name",
        ),
        (
            {CODE: PRICES.replace("* 1.2", "+ 1.2"), TESTS: with_tests(it="prices.with_tax(10)")},
            "Tax is the same. (unchanged)",
            "but no assertion of its tests notices",
        ),
    ],
    ids=["a page for code", "an empty module", "empty data", "a refactoring that nothing watches"],
)
def test_what_has_nothing_to_mutate_is_not_shown_by_that_alone(sandbox, files, criterion, how):
    ((shown, said),) = proofs(sandbox, files, {criterion: "`test_it`"})
    assert not shown and how in said


def test_a_rename_that_the_spec_allows_is_shown(sandbox):
    files = {CODE: PRICES.replace("def total", "def add_up"), TESTS: UNITTEST_TESTS.replace(".total(", ".add_up(")}
    answers = {"`total` is now `add_up`.": "`test_total`", "It gives the same sums. (unchanged)": "`test_total`"}
    found = proofs(sandbox, files, answers, more="\n## Tests that may change\n\n- `test_total`\n")
    assert [shown for shown, _ in found] == [True, True]


def test_a_removal_new_data_and_a_mended_crash_are_shown_beside_other_code(sandbox):
    code = PRICES.replace("def label(name):\n    return name.strip().title()\n", "")
    code = code.replace("    return sum(prices)", "    if prices is None:\n        return None\n    return sum(prices)")
    tests = with_tests(
        gone="self.assertFalse(hasattr(prices, 'label'))",
        rates="self.assertEqual(open('shop/rates.txt').read(), '7')",
        none="prices.total(None)",
    )
    answers = {"`label` is gone.": "`test_gone`", "The rate is 7.": "`test_rates`", "None is no error.": "`test_none`"}
    found = proofs(sandbox, {CODE: code, "shop/rates.txt": "7", TESTS: tests}, answers)
    assert [shown for shown, _ in found] == [True, True, True], found


def test_a_mended_hang_is_shown_without_waiting_for_the_checks_limit(sandbox, long):
    if not long:
        pytest.skip("it waits for a hang")
    waiting = "\n\ndef wait(tries):\n    while tries != 0:\n        tries -= 1\n"
    repo = shop(sandbox, more={CODE: PRICES + waiting}).init("--check", UNITTEST)
    repo.approved("Work", spec=spec_with("`wait(-1)` returns."))
    repo.commit({CODE: PRICES + waiting.replace("!=", ">"), TESTS: with_tests(wait="prices.wait(-1)")})
    repo.write({repo.json("advance")["artifact"]: verdict_with("`test_wait`")})
    assert repo.json("advance")["phase"] == "complete"


def test_a_test_that_reaches_no_assertion_or_only_reads_the_source_shows_nothing(sandbox):
    code = PRICES + "\n\ndef cheap(prices):\n    return [price for price in prices if price < 0]\n"
    tests = with_tests(
        loop="for price in prices.cheap([1, 9]):\n            self.assertEqual(price, 1)",
        source=f"self.assertIn('price for price in prices if price < 0]', open('{CODE}').read())",
    )
    found = proofs(sandbox, {CODE: code, TESTS: tests}, {"It keeps 1.": "`test_loop`", "It filters.": "`test_source`"})
    assert found[0] == (False, "`test_loop` passes without reaching any of its assertions")
    assert not found[1][0]


def test_in_a_language_that_we_cannot_mutate_a_failure_on_the_old_code_is_the_proof(sandbox):
    tests = with_tests(it="self.assertEqual(__import__('subprocess').check_output(['sh', 'shop/hello.sh']), b'Hi\\n')")
    ((shown, how),) = proofs(sandbox, {"shop/hello.sh": "echo Hi\n", TESTS: tests}, {"It says Hi.": "`test_it`"})
    assert shown and "shop/hello.sh" in how


def test_a_test_that_classes_inherit_is_one_test_and_two_of_one_name_are_two(sandbox):
    method = "    def test_{}(self):\n        self.assertEqual(prices.discount(50), 45)\n"
    heirs = "".join(f"\n\nclass {name}(Mixin, unittest.TestCase):\n{method.format('twice')}" for name in "AB")
    tests = f"{UNITTEST_TESTS}\n\nclass Mixin:\n{method.format('inherited')}{heirs}"
    answers = {"It takes 5 off.": "`test_inherited`", "It still does.": "`test_twice`"}
    inherited, twice = proofs(sandbox, {CODE: PRICES + DISCOUNT, TESTS: tests}, answers)
    assert inherited[0] and not twice[0] and "fits several tests" in twice[1]


def test_an_inherited_test_that_asserts_nothing_does_not_hide_behind_a_skipped_base_class(sandbox):
    code = PRICES + "\n\ndef negatives(prices):\n    return [price for price in prices if price < 0]\n"
    classes = """

class Base(unittest.TestCase):
    data = None

    def setUp(self):
        if self.data is None:
            self.skipTest("abstract")

    def test_loop(self):
        for price in prices.negatives(self.data):
            self.assertLess(price, 0)


class Heir(Base):
    data = [1]
"""
    [proof] = proofs(sandbox, {CODE: code, TESTS: UNITTEST_TESTS + classes}, {"It keeps negatives.": "`test_loop`"})
    assert not proof[0] and "without reaching any of its assertions" in proof[1]
