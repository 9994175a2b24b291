"""The hook's verdict on the sections that tests/e2e/test_package_sections.py gives to the CRD."""

import pytest

from meshhooks.packages import HOOK
from tests.builders import manifest, stored
from tests.section_cases import BAD, BAD_TO_THE_HOOK_ALONE, GOOD
from tests.unit.harness import Run

ON = {"policies": {"enabled": True}, "monitors": {"enabled": True}}


def fault(spec):
    run = Run(HOOK, [stored(manifest("uds.dev/v1alpha1", "Package", "shop", "web", spec=spec))], ON)
    assert "Unreadable" not in run.reasons
    return run.message("InvalidPolicies") + run.message("InvalidMonitors")


@pytest.mark.parametrize("spec", GOOD)
def test_a_good_section_passes(spec):
    assert fault(spec) == ""


@pytest.mark.parametrize("case", [*BAD, *BAD_TO_THE_HOOK_ALONE])
def test_a_bad_section_is_refused_with_its_fix(case):
    assert case[1] in fault(case[0])
