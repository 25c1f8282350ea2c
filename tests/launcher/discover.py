#!/usr/bin/env python3
"""Runs the test files that match a pattern, in this folder or a given one, and prints a line for each test."""

import sys
import textwrap
import unittest
from collections.abc import Iterator
from pathlib import Path


def cases(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for member in suite:
        yield from cases(member) if isinstance(member, unittest.TestSuite) else [member]


folder = sys.argv[2] if len(sys.argv) > 2 else str(Path(__file__).parent)
for case in cases(unittest.defaultTestLoader.discover(folder, sys.argv[1])):
    # Only a suite runs the class's set-up.
    result = unittest.TestSuite([case]).run(unittest.TestResult())
    verdict = "FAIL" if not result.wasSuccessful() else "skipped" if result.skipped else "passed"
    print(verdict, case.id())
    for _, trace in result.errors + result.failures:
        print(textwrap.indent(trace, "    "))
