"""Which rules take every request, and which take all of another's."""

import pytest

from meshhooks.packages.routes import http_rules as rules
from tests.builders import prefix
from tests.rule_cases import CLAIM, matching, regex

ONE, TWELVE, STARTS_WITH_ONE = {"exact": "1"}, {"exact": "12"}, {"prefix": "1"}


def has(comparison, name="x-a"):
    return matching(headers={name: comparison})


def lacks(comparison):
    return matching(withoutHeaders={"x-a": comparison})


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (regex(".*"), True),
        (regex("^/.*$"), True),
        (matching(uri={"regex": ".*"}, ignoreUriCase=True, name="all", headers={}), True),
        ({"match": [{"uri": {"exact": "/a"}}, {"uri": {"regex": ".*"}}]}, True),
        (matching(method={"regex": ".*"}), True),
        (regex("/a.*"), False),
        (matching(uri={"regex": ".*"}, method={"exact": "GET"}), False),
        (matching(uri={"prefix": "/"}, headers={"x-a": {}}), False),
        (has({"regex": ".*"}), False),
        (lacks({}), False),
    ],
)
def test_a_catch_all_is_known(rule, expected):
    assert rules.matches_everything(rule) is expected


@pytest.mark.parametrize(
    ("first", "second", "covered"),
    [
        (regex(".*"), prefix("/api"), True),
        (regex(".*"), matching(uri={"prefix": "/a"}, ignoreUriCase=True), True),
        (has(ONE), {}, False),
        (has(ONE), has(ONE, "X-A"), True),
        (has(ONE), has(TWELVE), False),
        (has(ONE), has(ONE, "x-b"), False),
        (has(STARTS_WITH_ONE), has(TWELVE), True),
        (has({}), has(ONE), True),
        (has(ONE), has({}), False),
        (has(ONE, f"{CLAIM}.a"), has(ONE, f"{CLAIM}.A"), False),
        (has(ONE), lacks(ONE), False),
        (lacks(ONE), {}, False),
        (lacks(ONE), lacks(ONE), True),
        (lacks(TWELVE), lacks(STARTS_WITH_ONE), True),
        (lacks(STARTS_WITH_ONE), lacks(TWELVE), False),
        (lacks(ONE), lacks({}), True),
        (lacks({}), lacks({"regex": "*"}), True),
        (lacks({}), lacks(ONE), False),
        (lacks({"exact": ""}), lacks({}), False),
    ],
)
def test_a_rule_is_unreachable_only_if_an_earlier_one_takes_all_of_it(first, second, covered):
    assert rules.unreachable([first, second]) == ([1] if covered else [])


def test_a_catch_all_by_regex_goes_after_narrow_rules_and_before_a_plain_one():
    written = [{}, regex(".*"), prefix("/api"), prefix("/")]
    assert sorted(written, key=rules.precedence) == [prefix("/api"), regex(".*"), {}, prefix("/")]
