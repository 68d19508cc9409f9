"""Drives the test generator of Arm's tosa-tools inside this process.

The generator edits its class-level operator table, so a process must run only one batch.
"""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import tosa_tools
from semver import Version
from tosa_tools.generator.tosa_test_gen import TosaTestGen
from tosa_tools.generator.tosa_test_select import TosaTestSelect, TosaTestSelectList
from tosa_tools.generator.tosa_verif_build_tests import parseArgs
from tosa_tools.schemavalidation.schemavalidation import TestDescSchemaValidator

PACKAGE = Path(tosa_tools.__path__[0])
PROGRAMS = PACKAGE / "bin"
DATA_LIBRARY = PACKAGE / "tosa_reference_model" / "libtosa_reference_generate_lib.so"
# How Arm's conformance suite calls the generator for each operator, and what it selects.
CONFIG = json.loads((PACKAGE / "conformance" / "cts-config_v1.0.json").read_text())

# Errors that matter are raised. What is logged is that a few types cannot show every ERROR_IF.
logging.getLogger("tosa_verif_build_tests").setLevel(logging.CRITICAL)
# Checking its own desc.json files against their schema is most of the generator's time.
TestDescSchemaValidator.validate_config = lambda *_, **__: None


@dataclass
class Batch:
    """One call of tosa_verif_build_tests."""

    operator: str
    arguments: list
    choose: Callable  # (candidates, random generator) -> the tests to write

    def write(self, folder, seed):
        """Yields the folder of each case as soon as it is written."""
        places = ["-o", str(folder), "--generate-lib-path", str(DATA_LIBRARY)]
        try:
            options = parseArgs([*places, "--seed", str(seed), *self.arguments])
        except SystemExit:  # a pool would wait for ever on a worker that exits
            raise ValueError(f"the generator refuses {self.arguments}") from None
        generator = TosaTestGen(options, Version(1, 0, 2))
        generator.all_tests_mode = False  # which would demand every ERROR_IF of this one batch
        candidates = [
            test
            for name in generator.TOSA_OP_LIST
            if generator.getOperatorNameStr(name) == self.operator
            for test in generator.genOpTestList(
                name,
                options.target_shapes,
                options.target_ranks,
                options.target_dtypes,
                options.test_type,
            )
        ]
        for test in self.choose(candidates, generator.testSelect_rng):
            # It declines an ERROR_IF case whose random operands turn out to be legal.
            if generator.serializeTest(test):
                yield folder / generator.testPath


def as_arm_selects(criteria, candidates, rng):
    selection = TosaTestSelectList(CONFIG, criteria)
    for test in candidates:
        selection.add(TosaTestSelect(test))
    return [chosen.testArgs for chosen in selection.select(rng)]
