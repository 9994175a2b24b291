"""Seeded values of `advancedHTTP` that pass the schema, both ordinary and hostile."""

import random

from meshhooks.packages.validation.header_values import COMMANDS
from tests.rule_cases import CLAIM

_REGEX_PARTS = [
    *"ab/.^$|*+?()[]{}-\\é",
    *(".*", "[^/]+", "(a|b)", "(?:", "(?i)", "(?-s:", "(?P<n>", "(?<n>a)", "(?=", "(?#", "[^"),
    *("[[:alpha:]]", "[:x:]", "[z-a]", r"[\w-]", r"[\b]", r"\d", r"\S", r"\b", r"\z", r"\Z", r"\C"),
    *(r"\Q", r"\E", r"\pL", r"\PN", r"\p{Greek}", r"\p{greek}", r"\p{^Lu}", r"\p{Old_Italic}"),
    *(r"\x41", r"\x{110000}", r"\1", r"\12", r"\_", r"\e", "{2}", "{0}", "{1,}", "{5,2}", "{,3}"),
    *("{20}", "{1,60}", "{1000}", "{1001}", "{9999999999}", "\n", "\0"),
]
_ARGUMENTS = [
    *("a", "a", "x-a?:path", "a?b?c", "a b", "8", "%s", "%n", "%%", "", " ", "a)", "a\\", "é", ":"),
    *("a:b", "a:b:ms", "a:PLAIN", "a:FIELD", "a:FIELD:b", "a::b", "NQ:ORIG", "NUMBER", "DECODED"),
    *("ROUTE:a", "SNI_FIRST:HOST", '["a", "b"]', '["a"', '"a"', "[]", "request.path", "a.in"),
    *("a['b'] == 'c' && !d", "a ? 1 : 'b'", "1 +"),
]
_WITH_ARGUMENTS = [name for name, command in COMMANDS.items() if command.argument]
_TEXTS = ["a", "/a", "/a/b", "a.example:80", "", " ", "é", "a b", "/a?b#c", "%", r"/\1", r"\9", "*"]
_HOSTILE_TEXTS = ["a\n", "\r", "\0", "a\tb", "\x01", "\x7f", "\u2028", "\U0001f600", "%NO%"]
_NAMES = ["", "Host", ":authority", ":path", ":x", "a b", "a,b", "é", "*", "content-length"]
_CLAIMS = [f"{CLAIM}{rest}" for rest in (".a", ".a.b", "[a][b]", ".a.", "[a][]", "", "[]", ".a\n")]
_DURATIONS = ["1ms", "30s", "1h30m", "1.5s", ".5m", "1500us", "1000µs", "0s", "1.0005s", "2562047h"]
_RETRY_ON = ["5xx", "reset", "503", "+503", "0503", "599", "306", " 5xx", "timeout", ""]


class RuleGenerator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def rule(self):
        """Make one with a field or two, so that one fault seldom hides another."""
        fields = [
            *(("match", self._matches), ("headers", self._headers)) * 4,
            ("corsPolicy", self._cors),
            ("directResponse", self._response),
            ("redirect", self._redirect),
            ("retries", self._retries),
            ("rewrite", self._rewrite),
            ("timeout", self._duration),
        ]
        return {key: make() for key, make in self.random.sample(fields, self.pick([1, 1, 2]))}

    def _some(self, **makers):
        keys = self.random.sample(list(makers), self.pick([1, 1, 2]))
        return {key: makers[key]() for key in keys}

    def _chance(self, probability):
        return self.random.random() < probability

    def _text(self):
        return self.pick(_HOSTILE_TEXTS if self._chance(0.2) else _TEXTS)

    def _name(self):
        if self._chance(0.75):
            return self.pick(["x-a", "X-B", "cookie"])
        return self.pick(_NAMES + _CLAIMS + _HOSTILE_TEXTS)

    def _duration(self):
        return self.pick(_DURATIONS)

    def _regex(self):
        return "".join(self.random.choices(_REGEX_PARTS, k=self.random.randint(1, 4)))

    def _comparison(self):
        kind = self.pick(["exact", "prefix", "regex", "regex", "regex", None])
        if kind is None:
            return {}
        return {kind: self._regex() if kind == "regex" else self._text()}

    def _comparisons(self):
        return {self._name(): self._comparison()}

    def _matches(self):
        match = self._some(
            name=self._text,
            uri=self._comparison,
            method=self._comparison,
            headers=self._comparisons,
            withoutHeaders=self._comparisons,
            queryParams=self._comparisons,
        )
        return [match]

    def _command(self):
        length = ":3" if self._chance(0.1) else ""
        if self._chance(0.4):
            return f"%{self.pick([*COMMANDS, 'CLIENT_IP', 'hostname'])}{length}%"
        name = self.pick(_WITH_ARGUMENTS if self._chance(0.9) else list(COMMANDS))
        return f"%{name}({self.pick(_ARGUMENTS)}){length}%"

    def _values(self):
        makers = self.random.choices(
            [self._command, self._command, self._text, lambda: "%%"], k=self.pick([1, 1, 2, 3])
        )
        return {self._name(): "".join(make() for make in makers)}

    def _headers(self):
        edits = self._some(set=self._values, add=self._values, remove=lambda: [self._name()])
        return {self.pick(["request", "response"]): edits}

    def _cors(self):
        return self._some(
            allowOrigins=lambda: [self._comparison()],
            allowOrigin=lambda: [self._text()],
            allowMethods=lambda: [self.pick(["GET", "*", "get", "PURGE", ""])],
            allowHeaders=lambda: [self._name()],
            exposeHeaders=lambda: [self._name()],
            maxAge=self._duration,
        )

    def _response(self):
        encoded = self.pick(["AAE=", "AAAA", "AAE", "AB==", "AAAA=", "-_-_", "AAAA\n", "", "a!"])
        body = self.pick([{}, {"string": self._text()}, {"bytes": encoded}])
        return {"status": self.pick([200, 204, 304, 403, 599]), "body": body}

    def _redirect(self):
        return self._some(
            uri=self._text,
            authority=self._text,
            scheme=lambda: self.pick(["https", "http", "ftp", ""]),
            redirectCode=lambda: self.pick([0, 200, 300, 301, 302, 303, 304, 307, 308, 399]),
            port=lambda: self.pick([80, 65535]),
            derivePort=lambda: self.pick(["FROM_PROTOCOL_DEFAULT", "FROM_REQUEST_PORT"]),
        )

    def _retries(self):
        policy = self._some(
            backoff=self._duration,
            perTryTimeout=self._duration,
            retryOn=lambda: ",".join(self.random.choices(_RETRY_ON, k=self.pick([1, 2]))),
            retryRemoteLocalities=lambda: self._chance(0.5),
        )
        return {"attempts": self.pick([0, 1, 3, 2**31 - 1]), **policy}

    def _rewrite(self):
        return self._some(
            uri=self._text,
            authority=self._text,
            uriRegexRewrite=lambda: {"match": self._regex(), "rewrite": self._text()},
        )


def generated_rules(seed, count):
    """Make so many values of `advancedHTTP`, the same ones for the same seed."""
    generator = RuleGenerator(seed)
    return [generator.rule() for _ in range(count)]
