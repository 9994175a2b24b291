"""Values that istiod or Envoy would refuse make a Package invalid, and no others do."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshhooks.packages.validation import envoy_problems, regexes
from tests.builders import entry, package, prefix
from tests.judging import filtered, judged, record, refusal, refusal_of_rule, rules
from tests.package_cases import EVERY_KEY
from tests.rule_cases import ENVOY_REJECTS, ISTIOD_REFUSES, OF_THE_GATEWAY, WORKING, header, regex
from tests.rule_generator import generated_rules
from tests.strategies import JUNK, paths, replaced


@pytest.mark.parametrize("http", WORKING)
def test_what_works_is_valid(http):
    assert refusal_of_rule(http) == ""
    assert envoy_problems(http) == []


@pytest.mark.parametrize(("http", "field"), ENVOY_REJECTS + ISTIOD_REFUSES)
def test_a_refusal_names_the_entry_and_the_field(http, field):
    assert refusal_of_rule(http).startswith(f"spec.network.expose[0].advancedHTTP.{field}")


@pytest.mark.parametrize(("rule", "field"), ENVOY_REJECTS)
def test_a_live_rule_that_envoy_rejects_is_named(rule, field):
    [problem] = envoy_problems(rule)
    assert problem.startswith(field)


@pytest.mark.parametrize("rule", [{"timeout": "1500us"}, header("%REQ(a):3%")])
def test_envoy_is_not_blamed_for_what_it_takes(rule):
    assert envoy_problems(rule) == []


@settings(max_examples=300)
@given(st.sampled_from(WORKING), st.data(), JUNK)
def test_a_live_rule_may_have_any_shape(rule, data, junk):
    mangled = replaced(rule, data.draw(st.sampled_from(paths(rule))), junk)
    assert isinstance(envoy_problems(mangled), list)
    assert isinstance(envoy_problems(junk), list)


def test_every_generated_rule_gets_a_verdict_of_one_printable_line():
    messages = [refusal_of_rule(http) for http in generated_rules(seed=1, count=300)]
    assert [message for message in messages if not message.isprintable()] == []
    assert 75 < messages.count("") < 225


def test_a_message_gives_the_fix():
    assert refusal(package(entry("a"), entry("b", advancedHTTP=header("%CLIENT_IP%")))) == (
        'spec.network.expose[1].advancedHTTP.headers.response.set.x-a has "%CLIENT_IP%", which is '
        "no command that tells of the request; use one such as %DOWNSTREAM_REMOTE_ADDRESS%, or "
        "write %% for a percent sign. Its objects stay as they are until it is fixed."
    )


@pytest.mark.parametrize("value", OF_THE_GATEWAY)
@pytest.mark.parametrize("side", ["request", "response"])
def test_a_command_that_tells_of_the_gateway_is_refused(value, side):
    assert "no command that tells of the request" in refusal_of_rule(header(value, side=side))


def test_the_command_that_crashes_envoy_is_refused_and_named():
    assert "%COALESCE%" in refusal_of_rule(header("%COALESCE(8)%"))
    assert "%COALESCE%" in envoy_problems(header("%COALESCE(8)%"))[0]


def test_a_direct_response_cannot_be_rewritten():
    http = {"directResponse": {"status": 403}, "rewrite": {"uri": "/"}}
    assert "cannot have rewrite" in refusal_of_rule(http)


def test_only_the_match_that_is_in_force_is_judged():
    assert refusal(package(entry(**prefix("/a"), advancedHTTP=regex("(")))) == ""
    assert refusal(package(entry(**regex("(")))).startswith("spec.network.expose[0].match[0]")


@pytest.mark.parametrize(
    ("text", "measured"),  # by RE2's ProgramSize
    [
        ("a{0,10}", 24),
        (".{0,10}", 94),
        (r"\S{10}", 104),
        (r"\pL{10}", 11964),
        ("(?i)[a-z]{10}", 64),
        ("(a){10}", 34),
        (r"(?:(?:\b)*?){1,20}", 122),
    ],
)
def test_the_size_of_a_regex_is_never_underestimated(text, measured):
    assert measured <= regexes.program_size(text) <= measured * 1.25


def test_deep_brackets_need_no_deep_stack():
    assert regexes.problem("(" * 5000 + ")" * 5000) is None


def test_a_status_proves_nothing():
    ready = {"type": "Ready", "status": "True", "reason": "Exposed"}
    dump = package(entry("Bad Host!")) | {
        "status": {"observedGeneration": 0, "conditions": [ready]}
    }
    assert "host must be" in refusal(dump)


def test_a_spec_that_passed_is_still_held_to_the_settings():
    passed = record(package(entry(gateway="edge", advancedHTTP=prefix("/a"))))
    changed = rules(gateways={"edge": {"passthrough": True}})
    assert rules().refusal(passed, fault="") is None
    assert "passthrough" in changed.refusal(passed, fault="").message


def test_a_spec_that_passed_costs_no_import():
    script = f"""
import sys
from meshhooks.packages import HOOK, gateways, model, validation
rules = validation.Rules(gateways.Gateways(HOOK.settings({{}})))
package = model.Package(**{filtered(package(entry(advancedHTTP=EVERY_KEY)))!r})
assert rules.refusal(package, fault="") is None
print(*sys.modules)
"""
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "jsonschema" not in modules
    assert "yaml" not in modules
    assert "meshhooks.packages.validation.regexes" not in modules


def test_a_setting_refuses_gateways_that_are_not_listed():
    own = {"listedGatewaysOnly": True, "gateways": {"admin": {}}}
    assert judged(record(package(entry(gateway="admin"))), **own) is None
    assert judged(record(package(entry())), **own).reason == "GatewayNotAllowed"


@pytest.mark.parametrize("domain", ["10.0.0.1", f"{'a' * 64}.example"])
def test_a_domain_that_istiod_refuses_is_invalid_though_allowed(domain):
    asking = record(package(entry(gateway="edge", domain=domain)))
    assert judged(asking, allowedDomains=[domain]).reason == "InvalidPackage"
