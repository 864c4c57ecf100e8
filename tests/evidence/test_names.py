import pytest

from gitflow_agent.evidence.names import Roster
from gitflow_agent.evidence.runners.cases import Case

CASES = [
    Case(id, "", id.partition("::")[0], name, "passed")
    for id, name in {
        "tests/test_cli.py::test_usage": "test_usage",
        "tests/test_api.py::Errors::test_usage": "test_usage",
        "tests/test_api.py::test_rows[a/b.c]": "test_rows",
        "tests/test_api.py::test_rows[2]": "test_rows",
        "test/cart.test.js::cart > adds": "adds",
        "test/cart.test.js::cart > never adds": "never adds",
        "pkg/cart::TestAdd": "TestAdd",
        "pkg/cart::TestAdd/empty": "TestAdd",
    }.items()
]


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("tests/test_cli.py::test_usage", [1]),
        ("test_cli.test_usage", [1]),
        ("Errors.test_usage()", [1]),
        ("test_usage", [1, 1]),
        ("test_rows", [2]),
        ("test_rows[2]", [1]),
        ("adds", [1]),
        ("cart › never adds", [1]),
        ("TestAdd", [2]),
        ("TestAdd/empty", [1]),
        ("usage_error", []),
        ("tests/test_api.py", []),
        (".", []),
    ],
)
def test_any_ending_of_an_id_finds_the_rows_of_its_test(name, rows):
    assert [len(cases) for cases in Roster(CASES).find(name).values()] == rows


@pytest.mark.parametrize(
    ("name", "count"), [("tests/test_api.py", 3), ("Errors", 1), ("test_rows", 2), ("test_usage", 0), ("tests", 0)]
)
def test_a_spec_may_name_a_file_or_a_class_but_nothing_unclear(name, count):
    assert len(Roster(CASES).covered_by(name)) == count
