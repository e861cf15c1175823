"""The executor tests that ship in kfp's wheel, run against ours."""

import unittest

import pytest
from kfp.dsl import executor, executor_test

from headrace.executor import Executor

# Each is listed in executor/README.md.
DIFFERENT_ON_PURPOSE = {"test_warns_if_artifact_name_for_vertex"}

CASES = [
    case
    for suite in unittest.defaultTestLoader.loadTestsFromModule(executor_test)
    for case in suite
    # That class tests a helper of kfp's and starts no executor.
    if type(case).__name__ != "TestDictToArtifact"
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case._testMethodName)
def test_stock_case(case, monkeypatch, tmp_path):
    monkeypatch.setattr(executor, "Executor", Executor)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    result = unittest.TestResult()
    unittest.TestSuite([case]).run(result)
    assert (result.testsRun, result.skipped) == (1, [])
    assert result.wasSuccessful() != (case._testMethodName in DIFFERENT_ON_PURPOSE), (
        result.errors + result.failures
    )


def test_the_suite_was_found():
    assert len(CASES) > 40
