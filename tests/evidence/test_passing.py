import pytest

from tests.evidence.shop import (
    CODE,
    DISCOUNT,
    DISCOUNT_TESTS,
    PRICES,
    TESTS,
    UNITTEST,
    UNITTEST_TESTS,
    evidence_of,
    shop,
)

COMMENTED = {CODE: f"# Prices\n{PRICES}"}


def test_a_range_needs_no_set_up_and_leaves_none(sandbox):
    repo = shop(sandbox)
    repo.git("checkout", "-qb", "work")
    repo.commit({CODE: PRICES + DISCOUNT, TESTS: UNITTEST_TESTS + DISCOUNT_TESTS.partition("\n\n")[0] + "\n"})
    before = [repo.git(*each) for each in (["config", "--local", "--list"], ["for-each-ref"], ["status", "--ignored"])]
    first = repo.auto("evidence")
    assert "python3 -m unittest" in first.stderr
    assert "New or rewritten: 1, of which 1 fail on the old code" in first.stdout
    assert "shop/prices.py:21  raise ValueError" in first.stdout
    assert before == [
        repo.git(*each) for each in (["config", "--local", "--list"], ["for-each-ref"], ["status", "--ignored"])
    ]
    assert not [hook for hook in (repo.path / ".git/hooks").glob("*") if hook.suffix != ".sample"]


def test_nothing_runs_twice_and_the_whole_suite_only_once(sandbox):
    log = sandbox.folder / "log"
    noting = f"\n    def test_noting(self):\n        open({str(log)!r}, 'a').write('x')\n"
    repo = shop(sandbox, UNITTEST_TESTS + noting)
    files = {CODE: PRICES + DISCOUNT, TESTS: UNITTEST_TESTS + noting + DISCOUNT_TESTS}
    first = evidence_of(repo, files, 0)
    assert log.read_text() == "x"
    assert repo.json("evidence", "main..work", "--check", UNITTEST) == first
    assert log.read_text() == "x"
    repo.auto("evidence", "main..work", "--check", UNITTEST, "--afresh")
    assert log.read_text() == "xx"


def test_a_test_that_is_red_on_the_base_is_reported_and_not_held_against_the_change(sandbox):
    offline = "\n    def test_online(self):\n        raise ConnectionError\n"
    repo = shop(sandbox, UNITTEST_TESTS + offline)
    (note,) = evidence_of(repo, COMMENTED, 0)["notes"]
    assert note.startswith("fails on the base too") and note.endswith("test_online")
    refusal = evidence_of(repo, {CODE: PRICES.replace("sum(", "max(")}, 1)
    assert refusal["message"].endswith("Failing: tests/test_prices.py::Prices::test_total.")


def test_a_flaky_test_accuses_nobody(sandbox):
    mark = str(sandbox.folder / "mark")
    flaky = f"\n    def test_flaky(self):\n        open({mark!r}, 'a').write('x')\n"
    flaky += f"        assert open({mark!r}).read() != 'x'\n"
    (note,) = evidence_of(shop(sandbox, UNITTEST_TESTS + flaky), COMMENTED, 0)["notes"]
    assert note.startswith("failed once and passed once") and note.endswith("test_flaky")


def test_a_failure_that_needs_the_other_tests_is_no_flake(sandbox):
    later = "\n    def test_zero_state(self):\n        assert not hasattr(prices, 'seen')\n"
    leaking = PRICES.replace("    return sum", "    globals()['seen'] = 1\n    return sum")
    assert "test_zero_state" in evidence_of(shop(sandbox, UNITTEST_TESTS + later), {CODE: leaking}, 1)["message"]


def test_a_suite_of_which_nothing_passes_shows_nothing(sandbox):
    repo = shop(sandbox, UNITTEST_TESTS + "\n    def setUp(self):\n        raise ConnectionError\n")
    assert "passes here, before or after, so it shows nothing" in evidence_of(repo, COMMENTED, 3)["concerns"][0]


def test_a_project_with_no_tests_is_no_pass(sandbox):
    repo = sandbox.repo()
    repo.commit({"src/app.py": "changed\n"})
    assert "no test command was found" in repo.json("evidence", "HEAD~1..HEAD", code=3)["concerns"][0]
    assert "changes nothing" in repo.json("evidence")["notes"][0]


def test_a_mutant_that_loops_for_ever_counts_for_nothing(sandbox):
    code = PRICES + "\n\ndef wait(ready):\n    while not ready:\n        pass\n"
    tests = UNITTEST_TESTS + "\n    def test_wait(self):\n        prices.wait(True)\n"
    found = evidence_of(shop(sandbox), {CODE: code, TESTS: tests}, 0)
    assert found["counts"]["noticed"] == 0


def test_a_test_that_is_red_on_the_base_hides_no_later_step(sandbox):
    offline = "\n    def test_online(self):\n        raise ConnectionError\n"
    more = {"other/test_tax.py": UNITTEST_TESTS.replace("shipping(1), 4", "with_tax(10), 12")}
    repo = shop(sandbox, UNITTEST_TESTS + offline, more)
    check = f"{UNITTEST} && {UNITTEST} discover -s other && grep -q title {CODE}"
    assert evidence_of(repo, COMMENTED, 0, check)["counts"]["passed"] == 4
    assert "other/test_tax.py" in evidence_of(repo, {CODE: PRICES.replace("1.2", "7")}, 1, check)["message"]
    assert evidence_of(repo, {CODE: PRICES.replace("title", "lower")}, 1, check)["error"] == "check_failed"


def test_lint_that_is_red_on_the_base_goes_to_a_person_and_the_tests_still_run(sandbox):
    repo = shop(sandbox, more={"shop/__init__.py": "import os, sys\nnowhere if False else 0\n"})
    found = evidence_of(repo, COMMENTED, 3, f"ruff check --no-cache shop && {UNITTEST}")
    assert found["counts"]["passed"] == 2 and "as it does on the base" in found["concerns"][0]


def test_a_suite_that_prints_gigabytes_is_judged_like_any_other(sandbox, long):
    size = "3G" if long else "100M"
    check = f"head -c {size} /dev/zero; {UNITTEST}"
    refusal = evidence_of(shop(sandbox), {CODE: PRICES.replace("sum(", "max(")}, 1, check)
    assert "test_total" in refusal["message"] and len(refusal["message"]) < 50_000


def test_a_test_that_hangs_at_a_trip_wire_is_not_waited_for(sandbox, long):
    if not long:
        pytest.skip("it waits for a hang")
    waiting = (
        "\n    def test_gate(self):\n        import threading\n        gate = threading.Event()\n"
        "        threading.Thread(target=gate.wait).start()\n"
        "        self.assertFalse(gate.is_set())\n        gate.set()\n"
    )
    assert evidence_of(shop(sandbox), {TESTS: UNITTEST_TESTS + waiting}, 0)["notes"] == []


def test_a_test_that_is_red_on_the_base_does_not_let_a_check_rewrite_the_code(sandbox):
    repo = shop(sandbox, UNITTEST_TESTS + "\n    def test_online(self):\n        raise ConnectionError\n")
    check = f"sed s/max/sum/ {CODE} >mended && cat mended >{CODE} && {UNITTEST}"
    assert f"rewrites {CODE}" in evidence_of(repo, {CODE: PRICES.replace("sum(", "max(")}, 1, check)["message"]


def test_a_failure_that_one_base_excused_is_seen_anew_before_it_refuses_a_change_on_another(sandbox):
    mark = sandbox.folder / "online"
    repo = shop(sandbox, UNITTEST_TESTS + f"\n    def test_online(self):\n        open('{mark}').close()\n")
    repo.commit({"README.md": "# Shop\n"})
    assert "fails on the base too" in evidence_of(repo, COMMENTED, 0)["notes"][0]
    mark.touch()
    assert repo.json("evidence", "main^..work", "--check", UNITTEST)["notes"] == []
