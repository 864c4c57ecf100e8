"""What the scripted model says."""

from tests.model_server import Reply, use

SPEC = '# Greeting\n\n`greet` in greet.py greets by name.\n\n1. greet("Ada") gives "Hello, Ada".\n'
UNITTEST = "python -m unittest discover -s tests"
RIGHT = 'def greet(name):\n    return f"Hello, {name}"\n'
WRONG = RIGHT.replace("Hello", "Hullo")
FINISH = use("finish", summary="Done.")


def unit_test(module, expression, expected):
    return (
        f"import unittest\n\nfrom {module} import *\n\n\nclass Test(unittest.TestCase):\n"
        f"    def test_{module}(self):\n        self.assertEqual({expression}, {expected!r})\n"
    )


TEST = unit_test("greet", 'greet("Ada")', "Hello, Ada")


def together(*replies):
    return Reply(calls=[call for reply in replies for call in reply.calls])


def writes(path, text, **finish):
    """Writes a file and finishes, in one reply."""
    return together(use("edit", path=path, new=text), use("finish", summary="Done.", **finish))
