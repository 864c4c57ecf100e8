import pytest

from tests.evidence.shop import CODE, PRICES, PYTEST, PYTEST_TESTS, TESTS, UNITTEST_TESTS, evidence_of, shop

HEAVY = "        self.assertEqual(prices.shipping(11), 9)\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (HEAVY, ""),
        (HEAVY, "        self.assertTrue(prices.shipping(11))\n"),
        ("    def test_shipping", "    @unittest.skip('slow')\n    def test_shipping"),
    ],
)
def test_a_test_that_loses_its_strength_goes_to_a_person_though_the_code_is_right(sandbox, old, new):
    found = evidence_of(shop(sandbox), {TESTS: UNITTEST_TESTS.replace(old, new)}, 3)
    assert found["broken"] == []
    assert found["weakened"] == ["tests/test_prices.py::Prices::test_shipping"]
    assert "shop/prices.py:1" in found["concerns"][0]


def test_tests_may_be_renamed_moved_parametrised_and_added_with_a_condition(sandbox):
    label = PYTEST_TESTS[PYTEST_TESTS.index("def test_label") : PYTEST_TESTS.index("@pytest.mark.parametrize")]
    rows = '@pytest.mark.parametrize(("given", "wanted"), [([1, 2], 3), ([], 0)])\ndef test_total(given, wanted):'
    tests = (
        PYTEST_TESTS.replace(label, "")
        .replace("test_tax", "test_tax_is_a_fifth")
        .replace("def test_total():", rows)
        .replace("total([1, 2]) == 3", "total(given) == wanted")
    )
    tests += '\n\n@pytest.mark.skipif(True, reason="another system")\ndef test_elsewhere():\n    assert False\n'
    files = {TESTS: tests, "tests/test_labels.py": f"from shop import prices\n\n\n{label}"}
    assert evidence_of(shop(sandbox, PYTEST_TESTS), files, 0, PYTEST)["concerns"] == []


def test_a_test_whose_work_another_does_may_go(sandbox):
    twin = {"tests/test_again.py": UNITTEST_TESTS}
    assert evidence_of(shop(sandbox, more=twin), {"tests/test_again.py": None, CODE: f"# Prices\n{PRICES}"}, 0)


def test_each_weakened_test_is_found_whatever_stands_beside_it(sandbox):
    """A harmless rewrite vouches for no other test, and one that fails in the sandbox notices nothing."""
    (sandbox.home / "licence").write_text("")
    helper = "\ndef same(got, wanted):\n    assert got == wanted\n"
    others = (
        "\n    def test_label(self):\n        same(prices.label(' tea '), 'Tea')\n"
        "\n    def test_licence(self):\n        open(__import__('os').path.expanduser('~/licence')).close()\n"
    )
    data = "\n    def test_readme(self):\n        self.assertIn('App', open('README.md').read())\n"
    repo = shop(sandbox, UNITTEST_TESTS + others + data + helper)
    tests = (
        UNITTEST_TESTS.replace("[1, 2]", "[2, 1]").replace(HEAVY, "") + others + "\ndef same(got, wanted):\n    pass\n"
    )
    weakened = evidence_of(repo, {TESTS: tests}, 3)["weakened"]
    assert sorted(each.rpartition("::")[2] for each in weakened) == ["test_label", "test_readme", "test_shipping"]


def test_a_row_that_stood_twice_is_not_missed_though_no_mutant_could_tell(sandbox):
    rows = "import pytest\n\n\n@pytest.mark.parametrize('word', [\n    'App',\n    'App',\n    '#',\n])\n"
    tests = f"{rows}def test_readme(word):\n    assert word in open('README.md').read()\n"
    repo = shop(sandbox, tests)
    evidence_of(repo, {TESTS: tests.replace("    'App',\n", "", 1)}, 0, PYTEST)
    (concern,) = evidence_of(repo, {TESTS: tests.replace("    '#',\n", "")}, 3, PYTEST)["concerns"]
    assert "test_readme[#] has fewer assertions or rows" in concern


def test_an_old_test_that_fails_once_on_a_mutant_by_chance_accuses_nobody(sandbox):
    """It counts its runs in its checkout's scratch folder, which the sandbox can write to."""
    by_chance = (
        "\n    def test_label(self):\n        import pathlib\n        prices.label('tea')\n"
        "        mark = pathlib.Path.cwd().parents[1] / 'scratch/failed'\n"
        f"        if not mark.exists() and '\\n# ' in open('{CODE}').read():\n"
        "            mark.touch()\n            raise OSError\n"
    )
    steady = "\n    def test_label(self):\n        prices.label('tea')\n"
    repo = shop(sandbox, UNITTEST_TESTS + by_chance)
    assert evidence_of(repo, {TESTS: UNITTEST_TESTS + steady}, 0)["weakened"] == []
