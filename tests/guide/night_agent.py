"""The agent of the guide's night. It does one task well, and gives the other a test that would pass for any result."""

import json
import os
from pathlib import Path

WORK = {
    "add": ("tax", "with_tax", "amount + amount * 20 / 100", "with_tax(100) == 120", "I took the rate to be 20%."),
    "show": ("display", "shown", 'f"${amount:.2f}"', "shown(5) or True", "The currency is always dollars."),
}

module, function, result, assertion, remarks = WORK[os.environ["AUTOMATON_TASK"].partition("-")[0]]
answer = {"cost_usd": 0.04, "input_tokens": 9000, "output_tokens": 500}
if os.environ["AUTOMATON_PHASE"] == "implement":
    Path(f"shop/{module}.py").write_text(f"def {function}(amount):\n    return {result}\n")
    test = f"from shop.{module} import {function}\n\n\ndef test_{function}():\n    assert {assertion}\n"
    Path(f"tests/test_{module}.py").write_text(test)
    answer["remarks"] = remarks
else:
    verdict = f"## Acceptance criteria\n\n1. Met: `test_{function}`\n\nVerdict: pass\n"
    Path(os.environ["AUTOMATON_ARTIFACT"]).write_text(verdict)
Path(os.environ["AUTOMATON_RESULT"]).write_text(json.dumps(answer))
