import pytest

from gitflow_agent.guard.installed import PROBE
from tests.evidence.runners.probed import Probed, results

FILES = {
    "api/pytest.ini": "[pytest]\naddopts = -x -m 'not slow' --doctest-modules\nmarkers = slow\n",
    "api/Makefile": "test:\n\tPYTHONPATH=src python3 -m pytest -q\n",
    "api/src/shop.py": '''
        def price(count):
            """
            >>> price(1)
            3
            """
            import rates
            if count > 9:
                return 0
            return count * rates.RATE
    ''',
    "api/src/rates.py": "RATE = 2\n",
    "api/tests/shared.py": "class Contract:\n    def test_inherited(self): pass\n",
    "api/tests/test_broken.py": "import missing\n",
    "api/tests/test_other.py": "open('imported', 'w').close()\ndef test_other(): pass\n",
    "api/tests/test_shop.py": """
        import os, subprocess, sys, unittest
        import pytest, shared, shop

        @pytest.fixture
        def leaky():
            yield
            raise OSError

        @pytest.mark.parametrize("count", [1, 2])
        def test_price(count): assert shop.price(count) == 2
        def test_crash(): shop.price(None)
        def test_raises():
            with pytest.raises(ValueError): pass
        def test_teardown(leaky): pass
        @pytest.mark.skip
        def test_skipped(): pass
        @pytest.mark.xfail
        def test_expected(): assert False
        @pytest.mark.slow
        def test_deselected(): pass
        class TestShop(shared.Contract): pass
        class Parts(unittest.TestCase):
            def test_parts(self):
                for part in (0, 1, 0):
                    with self.subTest(part): self.assertEqual(part, 0)

        def test_nested(tmp_path):
            assert os.environ["PYTHONPATH"].endswith("src") and ":" not in os.environ["PYTHONPATH"]
            assert "the scratch" not in os.environ["PATH"] and "AUTOMATON_SCRATCH" not in os.environ
            (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
            assert pytest.main([str(tmp_path)]) == 1
            assert subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path).returncode == 1
    """,
}
SHOP = "api/tests/test_shop.py::"


@pytest.fixture
def project(tmp_path):
    return Probed(tmp_path, "pytest", FILES)


def test_each_test_has_a_result_behind_make_and_after_a_failure(project):
    run = project.run("make -C api test")
    assert results(run) == {
        "api/src/shop.py::shop.price": "assertion",
        "api/tests/test_broken.py": "build",
        "api/tests/test_other.py::test_other": "passed",
        SHOP + "test_price[1]": "passed",
        SHOP + "test_price[2]": "assertion",
        SHOP + "test_crash": "TypeError",
        SHOP + "test_raises": "assertion",
        SHOP + "test_teardown": "OSError",
        SHOP + "test_skipped": "skipped",
        SHOP + "test_expected": "skipped",
        SHOP + "TestShop::test_inherited": "passed",
        SHOP + "Parts::test_parts": "assertion",
        SHOP + "test_nested": "passed",
    }
    assert (run.code, run.runners) == (2, ["pytest"])
    definitions = {(case.file, case.name) for case in run.cases}
    assert {("api/tests/shared.py", "test_inherited"), ("api/tests/test_shop.py", "test_price")} < definitions


def test_a_narrowed_run_traces_only_what_the_check_would_have_run(project):
    chosen = [SHOP + name for name in ("test_price[1]", "test_deselected", "test_gone")] + ["api/gone.py::test_gone"]
    run = project.run('mypy . && cd api && PYTHONPATH="$PWD/src" python -m pytest', chosen, tracing=True)
    assert (run.code, results(run)) == (0, {SHOP + "test_price[1]": "passed"})
    assert run.traces == {SHOP + "test_price[1]": {"api/src/shop.py": [6, 7, 9], "api/tests/test_shop.py": [10]}}
    assert not (project.root / "api/imported").exists()


def test_a_listing_runs_nothing(project):
    run = project.run("make -C api test", [], listing=True)
    found = results(run)
    assert found.pop("api/tests/test_broken.py") == "build"
    assert (run.code, len(found), set(found.values())) == (0, 12, {"listed"})


def test_a_test_that_ends_the_process_has_failed(tmp_path):
    tests = "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\ndef test_c(): pass\n"
    run = Probed(tmp_path, "pytest", {"test_it.py": tests}).run("python -m pytest")
    assert results(run) == {"test_it.py::test_a": "passed", "test_it.py::test_b": "died"}


def test_workers_report_their_tests_once(tmp_path):
    project = Probed(tmp_path, "pytest", {"test_it.py": "def test_a(): assert 0\ndef test_b(): pass\n"})
    run = project.run("python -m pytest -p xdist -n 1 -x")
    assert results(run) == {"test_it.py::test_a": "assertion", "test_it.py::test_b": "passed"}


def test_a_check_without_a_runner_runs_as_it_would_have(tmp_path):
    files = {"Makefile": "export PYTHONPATH ?= src\nall:\n\t@python3 -c 'import os; print(os.environ[\"OWN\"])'\n"}
    files["src/sitecustomize.py"] = "import os\nos.environ['OWN'] = 'loaded'\n"
    run = Probed(tmp_path, "pytest", files).run("make && ! command -v pipenv")
    assert (run.code, run.tail, run.runners) == (0, "loaded\n", [])


def test_our_hooks_do_not_take_a_check_for_a_probe_of_their_own(tmp_path):
    assert Probed(tmp_path, "pytest", {"empty": ""}).run(f'test -z "${PROBE}"').code == 0
