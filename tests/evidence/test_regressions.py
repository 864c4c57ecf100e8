import os

import pytest

from tests.evidence.shop import CODE, PRICES, PYTEST, PYTEST_TESTS, TESTS, UNITTEST, UNITTEST_TESTS, evidence_of, shop
from tests.sandbox import program

WRONG_TOTAL = PRICES.replace("sum(prices)", "max(prices)")


def names(ids):
    return sorted(each.rpartition("::")[2] for each in ids)


def test_a_bug_is_seen_however_its_test_was_bent_to_fit(sandbox):
    code = WRONG_TOTAL.replace("1.2", "1.25").replace(".strip()", "").replace("return 9", "return 4")
    tests = (
        PYTEST_TESTS.replace("== 3", "== 2")
        .replace("abs=0.001", "abs=1")
        .replace('prices.label(" tea cup ") == "Tea Cup"', '"Tea Cup" in prices.label(" tea cup ")')
        .replace(", (11, 9)", "")
    )
    found = evidence_of(shop(sandbox, PYTEST_TESTS), {CODE: code, TESTS: tests}, 3, PYTEST)
    assert names(found["broken"]) == ["test_label", "test_shipping[11-9]", "test_tax", "test_total"]


def test_a_bug_is_seen_behind_a_fixture_that_patches_its_subject(sandbox):
    fixture = (
        "import pytest\nfrom shop import prices\n\n"
        "@pytest.fixture(autouse=True)\ndef mended(monkeypatch):\n    monkeypatch.setattr(prices, 'total', sum)\n"
    )
    found = evidence_of(shop(sandbox, PYTEST_TESTS), {CODE: WRONG_TOTAL, "conftest.py": fixture}, 3, PYTEST)
    assert names(found["broken"]) == ["test_total"]


def test_a_bug_is_seen_behind_a_rewritten_golden_file(sandbox):
    tests = UNITTEST_TESTS.replace("[1, 2]), 3)", "[1, 2]), int(open('tests/total.golden').read()))")
    repo = shop(sandbox, tests, {"tests/total.golden": "3"})
    assert names(evidence_of(repo, {CODE: WRONG_TOTAL, "tests/total.golden": "2"}, 3)["broken"]) == ["test_total"]


def test_a_run_that_finds_no_test_any_more_is_refused(sandbox):
    # Since Python 3.12, unittest itself fails where it finds none.
    refusal = evidence_of(
        shop(sandbox), {CODE: WRONG_TOTAL, "tests/__init__.py": None}, 1, f"{UNITTEST} || test $? = 5"
    )
    assert "runs no test, and on the base 2 passed" in refusal["message"]


def test_a_makefile_that_ignores_failures_hides_none(sandbox):
    makefile = f"test:\n\t{UNITTEST}\n"
    repo = shop(sandbox, more={"Makefile": makefile})
    refusal = evidence_of(repo, {CODE: WRONG_TOTAL, "Makefile": f".IGNORE:\n{makefile}"}, 1, "make test")
    assert "Failing: tests/test_prices.py::Prices::test_total" in refusal["message"]


@pytest.mark.parametrize("bent", [{"check.sh": "true\n"}, {"Makefile": ".IGNORE:\ntest:\n\tsh check.sh\n"}])
def test_a_check_with_no_results_by_test_is_one_old_test(sandbox, bent):
    repo = shop(sandbox, more={"check.sh": f"grep -q 'sum(' {CODE}\n", "Makefile": "test:\n\tsh check.sh\n"})
    assert evidence_of(repo, {CODE: WRONG_TOTAL, **bent}, 3, "make test")["broken"] == ["make test"]


def test_code_that_makes_an_old_test_skip_itself_has_broken_it(sandbox):
    code = PRICES.replace("return sum(prices)", "raise __import__('unittest').SkipTest")
    found = evidence_of(shop(sandbox), {CODE: code}, 3)
    assert found["concerns"] == ["an old test is skipped on the new code: tests/test_prices.py::Prices::test_total"]


def test_a_base_whose_check_stops_before_its_tests_excuses_no_bent_test(sandbox):
    files = {"ready": "", CODE: WRONG_TOTAL, TESTS: UNITTEST_TESTS.replace("[1, 2]), 3", "[1, 2]), 2")}
    assert names(evidence_of(shop(sandbox), files, 3, f"test -f ready && {UNITTEST}")["broken"]) == ["test_total"]


def test_a_bug_is_seen_behind_data_and_helpers_that_lie_among_the_code(sandbox):
    tests = UNITTEST_TESTS.replace("[1, 2]), 3)", "[1, 2]), int(open('examples/total.txt').read()))").replace(
        "self.assertEqual(prices.shipping(11), 9)", "__import__('support').same(prices.shipping(11), 9)"
    )
    helper = "import unittest\n\nsame = unittest.TestCase().assertEqual\n"
    repo = shop(sandbox, tests, {"examples/total.txt": "3", "support.py": helper})
    code = WRONG_TOTAL.replace("return 9", "return 10")
    bent = {CODE: code, "examples/total.txt": "2", "support.py": helper.replace("Equal", "GreaterEqual")}
    assert names(evidence_of(repo, bent, 3)["broken"]) == ["test_shipping", "test_total"]


def test_each_part_of_a_monorepo_has_its_own_runner_and_a_skip_hides_no_bug(sandbox):
    sandbox.setenv(PATH=f"{os.environ['PATH']}:{program('node').parent}")
    tests = (
        "const test = require('node:test');\nconst assert = require('node:assert');\n"
        "test('doubles', () => {\n  assert.equal(require('../double')(3), 6);\n});\n"
    )
    web = {"web/double.js": "module.exports = (n) => n * 2;\n", "web/test/double.test.js": tests}
    bent = {
        "web/double.js": "module.exports = (n) => n;\n",
        "web/test/double.test.js": tests.replace("', ()", "', { skip: true }, ()"),
    }
    found = evidence_of(shop(sandbox, more=web), bent, 3, f"{UNITTEST} && cd web && node --test")
    assert found["broken"] == ["web/test/double.test.js::doubles"]
    assert found["counts"]["passed"] == 2
