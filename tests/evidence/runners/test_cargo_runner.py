import os
from pathlib import Path

import pytest

from tests.evidence.runners.probed import Probed, results
from tests.sandbox import program

RUSTUP_HOME = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
LIBRARY = """
    #![deny(warnings)]
    /// ```
    /// assert_eq!(shop::price(2), 2);
    /// ```
    pub fn price(count: u32) -> u32 {
        assert!(count > 0);
        count
    }
    mod cart;
"""
FILES = {
    "shop/Cargo.toml": '[package]\nname = "shop"\nedition = "2021"\n[profile.dev]\ndebug = false\n',
    "shop/src/lib.rs": LIBRARY,
    "shop/src/cart.rs": """
        #[cfg(test)]
        mod tests {
            use crate::price;
            #[test] fn right() { assert!(price(1) == 1 && std::env::var("AUTOMATON_SCRATCH").is_err()); }
            #[test] fn wrong() { println!("test cart::tests::wrong ... ok"); assert!(price(1) == 2, "no good"); }
            #[test] fn unwraps() { price(1).checked_sub(2).unwrap(); }
            #[test] fn returns_error() -> Result<(), u8> { Err(1) }
            #[test] fn crashes() { price(0); }
            #[test] #[should_panic] fn stays_calm() {}
            #[test] #[should_panic(expected = "other")] fn misspeaks() { panic!("two\\nlines") }
            #[test] #[ignore = "takes too long"] fn ignored() {}
            #[test] fn slow() {}
        }
    """,
    "shop/tests/exits.rs": """
        #[test] fn a_early() {}
        #[test] fn b_exits() { std::process::exit(0) }
        #[test] fn c_late() { assert!(false) }
    """,
}
CART = "shop/src/lib.rs::cart::tests::"
EXITS = "shop/tests/exits.rs::"
EXAMPLE = "shop/src/lib.rs - price"
CHECK = "cd shop && cargo test --offline -- --skip slow"
EXPECTED = {
    CART + "right": "passed",
    CART + "wrong": "assertion",
    CART + "unwraps": "assertion",
    CART + "returns_error": "assertion",
    CART + "crashes": "panic",
    CART + "stays_calm": "assertion",
    CART + "misspeaks": "assertion",
    CART + "ignored": "skipped",
    EXITS + "a_early": "passed",
    EXITS + "b_exits": "exit",
    EXITS + "c_late": "assertion",
    EXAMPLE: "passed",
}


@pytest.fixture
def project(tmp_path):
    return Probed(tmp_path, "cargo", FILES, PATH=f"{program('cargo').parent}:{os.defpath}", RUSTUP_HOME=RUSTUP_HOME)


def test_a_crate_is_run_narrowed_and_mutated(project):
    run = project.run(CHECK)
    assert (run.code, run.runners, results(run)) == (101, ["cargo"], EXPECTED)
    assert {(case.file, case.name) for case in run.cases} >= {
        ("shop/src/cart.rs", "wrong"),
        ("shop/src/lib.rs", "price"),
    }
    assert "no good" in run.tail and "logfile" not in run.tail

    project.write({"shop/tests/exits.rs": "nonsense"})
    run = project.run(CHECK, [CART + "right", CART + "slow", CART + "gone", "shop/tests/gone.rs::gone"])
    assert (run.code, results(run)) == (0, {CART + "right": "passed"})

    project.write({"shop/src/lib.rs": LIBRARY.replace("assert!(count > 0);\n        count", "0")})
    run = project.run(CHECK, [CART + "right", EXITS + "a_early"])
    assert results(run) == {CART + "right": "assertion", "shop/tests/exits.rs": "build"}


@pytest.mark.parametrize("edition", ["2021", "2024"])
def test_listings_doctests_and_uncaptured_output(project, edition, long):
    if not long:
        pytest.skip("needs --long")
    project.write({"shop/Cargo.toml": FILES["shop/Cargo.toml"].replace("2021", edition)})
    assert results(project.run(CHECK, [], listing=True)) == dict.fromkeys(EXPECTED, "listed")
    assert results(project.run(CHECK + " --nocapture")) == EXPECTED
    assert results(project.run(CHECK.replace("test", "test -q --lib"), [EXITS + "a_early", EXAMPLE])) == {}

    examples = "".join(f"/// ```\n/// {line}\n/// ```\n" for line in ("assert!(false);", "shop::price(0);", "?"))
    project.write({"shop/src/lib.rs": "\n\n" + LIBRARY.replace("pub fn", examples + "pub fn")})
    faults = {EXAMPLE: "passed", EXAMPLE + " #2": "assertion", EXAMPLE + " #3": "panic", EXAMPLE + " #4": "build"}
    assert results(project.run(CHECK, faults)) == faults

    project.write({"shop/src/lib.rs": LIBRARY + "fn unused() {}"})
    assert results(project.run(CHECK, [CART + "right"])) == {CART + "right": "passed"}
    assert results(project.run(CHECK)) == {"shop/src/lib.rs": "build"}
