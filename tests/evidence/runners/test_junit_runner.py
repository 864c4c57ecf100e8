from tests.evidence.runners.probed import Probed, results

REPORT = """
    <testsuites><testsuite name="shop.CartTest">
      <testcase classname="shop.CartTest" name="adds()" time="1,200.5"><system-out>text</system-out></testcase>
      <testcase name="sums(int)[1]"><failure type="org.opentest4j.AssertionFailedError"/></testcase>
      <testcase name="sums(int)[1]" time="nan"><failure/></testcase>
      <testcase name="empties"><failure type="java.lang.NullPointerException"/></testcase>
      <testcase name="opens"><error type="java.io.IOException"/></testcase>
      <testcase name="pays"><skipped/></testcase>
      <testcase name="cut short">
"""


def test_only_reports_that_this_run_wrote_are_read_as_far_as_they_are_sound(tmp_path):
    files = {
        "src/test/java/shop/CartTest.java": "",
        "report": REPORT,
        "entities": '<!DOCTYPE a [<!ENTITY e "x">]><testsuite><testcase name="&e;"/></testsuite>',
        "out/stale.xml": '<testsuite><testcase name="stale"/></testsuite>',
    }
    project = Probed(tmp_path, "junit", files)
    command = "cp report out/new.xml; cp entities out/bad.xml; mkfifo out/pipe.xml; ln -s stale.xml out/link.xml"
    run = project.run(command, junit=["out/*.xml"])
    assert results(run) == {
        "shop.CartTest::adds()": "passed",
        "shop.CartTest::sums(int)[1]": "assertion",
        "shop.CartTest::sums(int)[1]#2": "assertion",
        "shop.CartTest::empties": "NullPointerException",
        "shop.CartTest::opens": "IOException",
        "shop.CartTest::pays": "skipped",
    }
    assert (run.cases[0].file, run.cases[0].name) == ("src/test/java/shop/CartTest.java", "adds")
    assert [case.seconds for case in run.cases[:3]] == [1200.5, 0, 0]
    assert project.run("true", junit=["out/*.xml"]).runners == []


def test_what_another_runner_reported_is_not_reported_again(tmp_path):
    project = Probed(tmp_path, "junit", {"test_it.py": "def test_a(): pass\n", "report": REPORT})
    run = project.run("python -m pytest --junitxml=python.xml && cp report java.xml", junit=["*.xml"])
    assert [case.runner for case in run.cases] == ["pytest"] + ["junit"] * 6
