import pytest

from tests.evidence.runners.probed import Probed, results
from tests.sandbox import program

FILES = {
    "shop.py": 'def price(count):\n    """\n    >>> price(1)\n    2\n    """\n    return count * 2\n',
    "tests/test_broken.py": "import unittest\nraise ValueError\nunittest.main()\n",
    "tests/test_docs.py": """
        import doctest, shop
        open("imported", "w").close()
        def load_tests(*_): return doctest.DocTestSuite(shop)
    """,
    "tests/test_shop.py": """
        import unittest, shop

        class Shop(unittest.TestCase):
            def test_a_wrong(self): self.assertEqual(shop.price(1), 3)
            def test_right(self): self.assertEqual(shop.price(1), 2)
            def test_crash(self): shop.price(None)
            def test_cleanup(self): self.addCleanup(int, "x")
            @unittest.skip("")
            def test_skipped(self): pass
            @unittest.expectedFailure
            def test_expected(self): self.fail()
            def test_parts(self):
                for part in (0, 1, 0):
                    with self.subTest(part): self.assertEqual(part, 0)
            def test_nested(self):
                self.assertEqual(len(unittest.TestSuite([Shop("test_crash")]).run(unittest.TestResult()).errors), 1)

        class Unready(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError
            def test_any(self): pass

        if __name__ == "__main__":
            unittest.main()
    """,
}
SHOP = "tests/test_shop.py::Shop::"
OF_SHOP = {
    SHOP + "test_a_wrong": "assertion",
    SHOP + "test_right": "passed",
    SHOP + "test_crash": "TypeError",
    SHOP + "test_cleanup": "ValueError",
    SHOP + "test_skipped": "skipped",
    SHOP + "test_expected": "skipped",
    SHOP + "test_parts": "assertion",
    SHOP + "test_nested": "passed",
    "tests/test_shop.py::Unready::test_any": "OSError",
}
BROKEN = {"tests/test_broken.py": "build"}
DISCOVER = "python -m unittest discover -f -s tests"


@pytest.fixture
def project(tmp_path):
    return Probed(tmp_path, "unittest", FILES)


@pytest.mark.parametrize(
    ("command", "others"),
    [
        (DISCOVER, BROKEN | {"shop.py::shop.price": "passed"}),
        ("cd tests && PYTHONPATH=.. python -m unittest test_broken test_shop.py", BROKEN),
        ("export PYTHONPATH=.; python tests/test_broken.py; python tests/test_shop.py", BROKEN),
    ],
)
def test_ids_and_results_do_not_depend_on_how_it_is_started(project, command, others):
    run = project.run(command)
    assert (run.code, results(run)) == (1, OF_SHOP | others)


def test_a_narrowed_run_imports_only_the_chosen_files(project):
    run = project.run(DISCOVER, [SHOP + "test_right", SHOP + "test_gone"], tracing=True)
    assert (run.code, results(run)) == (0, {SHOP + "test_right": "passed"})
    assert run.traces == {SHOP + "test_right": {"shop.py": [6], "tests/test_shop.py": [5]}}
    assert not (project.root / "imported").exists()


def test_a_failure_in_a_narrowed_run_does_not_hide_the_next_step(project):
    command = "PYTHONPATH=. python tests/test_shop.py && python -m unittest discover tests -p '*docs.py'"
    run = project.run(command, [SHOP + "test_crash", "shop.py::shop.price"])
    assert (run.code, results(run)) == (1, {SHOP + "test_crash": "TypeError", "shop.py::shop.price": "passed"})


def test_a_listing_runs_nothing(project):
    run = project.run(DISCOVER, [], listing=True)
    assert (run.code, results(run)) == (0, dict.fromkeys([*OF_SHOP, "shop.py::shop.price"], "listed") | BROKEN)


def test_django_reports_from_its_workers_and_makes_no_database_for_tests_that_need_none(tmp_path):
    files = {
        "manage.py": """
            from django.core import management
            if __name__ == "__main__": management.execute_from_command_line()
        """,
        "settings.py": "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db'}}\n",
        "tests.py": """
            from django.test import SimpleTestCase, TestCase
            class Stored(TestCase):
                def test_a(self): self.assertEqual(1, 2)
                def test_b(self): {}["key"]
            class Plain(SimpleTestCase):
                def test_c(self):
                    pass
        """,
    }
    project = Probed(tmp_path, "unittest", files, PATH=f"{program('django/bin/python').parent}:/usr/bin:/bin")
    command = "python manage.py test --settings settings --failfast --parallel 2"
    full = project.run(command)
    plain = {"tests.py::Plain::test_c": "passed"}
    assert results(full) == {"tests.py::Stored::test_a": "assertion", "tests.py::Stored::test_b": "KeyError"} | plain
    narrowed = project.run(command, list(plain), tracing=True)
    assert (narrowed.code, results(narrowed)) == (0, plain)
    assert narrowed.traces == {"tests.py::Plain::test_c": {"tests.py": [7]}}
    assert "Creating test database" in full.tail
    assert "Creating test database" not in narrowed.tail
