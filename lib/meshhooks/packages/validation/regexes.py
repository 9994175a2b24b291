"""Whether a regular expression compiles both in istiod (Go's regexp) and in Envoy (RE2).

Python's `re` has another syntax, and RE2's binding has no wheel for musl, so this reads it itself.
"""

import re
from typing import NamedTuple

from meshhooks.packages.validation import regex_sizes
from meshhooks.packages.validation.regex_sizes import LAST_CHARACTER, UNICODE_CLASSES, Range

MAX_PROGRAM_SIZE = 32768  # Istio's value of Envoy's re2.max_program_size.error_level
_MAX_COPIES = 1000
_EMPTY_PROGRAM = 4
_DOT = 8
_LOOP = 4

_NUMBER = "(0|[1-9][0-9]*)"
_REPEAT = re.compile(rf"(?:[*+?]|\{{{_NUMBER}(,{_NUMBER}?)?\}})\??")
_NAMED_GROUP = re.compile(r"\(\?P?<[A-Za-z0-9_]+>")
_FLAGS = re.compile(r"\(\?([imsU]*)(?:-([imsU]+))?([:)])")
_LOOK_AROUND = re.compile(r"\(\?<?[=!]")
_ASSERTION = re.compile(r"[$^]|\\[AbBz]")
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)", re.DOTALL)
_PERL_CLASS = re.compile(r"\\([dswDSW])")
_POSIX_CLASS = re.compile(r"\[:(\^?)(.*?):\]", re.DOTALL)
_UNICODE_CLASS = re.compile(r"\\([pP])(?:\{(\^?)([^}]*)\}|(.))", re.DOTALL)
_OCTAL = re.compile(r"\\(0[0-7]{0,2}|[1-7][0-7]{1,2})")
_HEX = re.compile(r"\\x(?:([0-9A-Fa-f]{2})|\{([0-9A-Fa-f]+)\})")
_RANGE_DASH = re.compile(r"-(?=[^\]])")

_SIGNS: dict[str, tuple[int, int | None]] = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_CONTROLS = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# Each pair of characters is a range.
_PERL_CLASSES = {"d": "09", "s": "\t\n\f\r  ", "w": "09AZ__az"}
_POSIX_CLASSES = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\0\x7f",
    "blank": "\t\t  ",
    "cntrl": "\0\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": "09AZ__az",
    "xdigit": "09AFaf",
}


def problem(regex: str) -> str | None:
    """Say why a regular expression would be refused, and what to do about it."""
    try:
        size = program_size(regex)
    except RegexError as error:
        return f"is not in RE2's syntax: {error}"
    if size > MAX_PROGRAM_SIZE:
        return (
            f"is too large for Envoy, at up to {size} instructions of {MAX_PROGRAM_SIZE}; "
            "write + or * in place of a counted repeat"
        )
    return None


def program_size(regex: str) -> int:
    """Bound the number of instructions that RE2 compiles it to, or raise RegexError."""
    return _EMPTY_PROGRAM + _Reader(regex).read()


class RegexError(ValueError):
    """The fault and its fix."""


class _Piece(NamedTuple):
    size: int
    copies: int = 1  # the largest product of nested counted repeats
    may_be_empty: bool = False
    has_loop: bool = False


_NOTHING = _Piece(1, may_be_empty=True)


class _Group:
    """A group that is still open."""

    def __init__(self, caseless: bool, overhead: int = 0):
        self.caseless = caseless
        self.earlier = [_Piece(overhead)]  # the branches before the last `|`
        self.branch: list[_Piece] = []
        self.may_be_empty = False

    def end_branch(self) -> None:
        self.may_be_empty |= all(piece.may_be_empty for piece in self.branch)
        self.earlier += self.branch or [_NOTHING]
        self.branch = []

    def closed(self) -> _Piece:
        self.end_branch()
        size = sum(piece.size for piece in self.earlier)
        copies = max(piece.copies for piece in self.earlier)
        has_loop = any(piece.has_loop for piece in self.earlier)
        return _Piece(size, copies, self.may_be_empty, has_loop)


class _Reader:
    def __init__(self, text: str):
        self.text, self.position = text, 0
        self.groups = [_Group(caseless=False)]

    @property
    def group(self) -> _Group:
        return self.groups[-1]

    def read(self) -> int:
        while self.position < len(self.text):
            if repeat := self._take(_REPEAT):
                self._repeat(repeat)
            elif self._sees("("):
                self._open()
            elif self._skip(")"):
                self._close()
            elif self._skip("|"):
                self.group.end_branch()
                self.group.earlier.append(_Piece(1))
            elif self._take(_ASSERTION):
                self.group.branch.append(_NOTHING)
            elif quoted := self._take(_QUOTED):
                self.group.branch += [_Piece(self._literal(ord(each))) for each in quoted[1]]
            else:
                self.group.branch.append(_Piece(self._atom()))
        if len(self.groups) > 1:
            raise RegexError("a ( is never closed; close it, or write \\(")
        return self.group.closed().size

    def _sees(self, text: str) -> bool:
        return self.text.startswith(text, self.position)

    def _skip(self, text: str) -> bool:
        """Move past `text`, if it comes next."""
        found = self._sees(text)
        if found:
            self.position += len(text)
        return found

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.position)
        if found:
            self.position = found.end()
        return found

    def _open(self) -> None:
        caseless = self.group.caseless
        if flags := self._take(_FLAGS):
            switched_on, switched_off, end = flags.groups("")
            caseless = (caseless or "i" in switched_on) and "i" not in switched_off
            if end == ":":
                self.groups.append(_Group(caseless))
            else:
                self.group.caseless = caseless
        elif self._take(_LOOK_AROUND):
            raise RegexError("it has no lookahead or lookbehind; put a narrower rule first")
        elif self._take(_NAMED_GROUP):
            self.groups.append(_Group(caseless, overhead=2))
        elif self._sees("(?"):
            raise RegexError("(? must go on as (?:, (?P<name> or a flag such as (?i); or write \\?")
        else:
            self.position += 1
            self.groups.append(_Group(caseless, overhead=2))

    def _close(self) -> None:
        if len(self.groups) == 1:
            raise RegexError("a ) closes nothing; write \\)")
        closed = self.groups.pop().closed()
        self.group.branch.append(closed)

    def _repeat(self, repeat: re.Match[str]) -> None:
        if not self.group.branch:
            raise RegexError("a repeat has nothing before it; write .* for any text")
        if self._take(_REPEAT):
            raise RegexError("one repeat follows another; remove one")
        self.group.branch.append(_repeated(self.group.branch.pop(), *_counts(repeat)))

    def _atom(self) -> int:
        caseless = self.group.caseless
        if self._skip("."):
            return _DOT
        if self._skip("["):
            return self._bracketed()
        if unicode := self._take(_UNICODE_CLASS):
            return _unicode_size(unicode, changed=caseless)
        if perl := self._take(_PERL_CLASS):
            ranges = _ranges(_PERL_CLASSES[perl[1].lower()])
            return regex_sizes.of_ranges(ranges, negated=perl[1].isupper(), caseless=caseless)
        return self._literal(self._character())

    def _literal(self, code: int) -> int:
        return regex_sizes.of_character(code, self.group.caseless)

    def _bracketed(self) -> int:
        negated, caseless = self._skip("^"), self.group.caseless
        start, size = self.position, 0
        ranges: list[Range] = []
        while self.position == start or not self._skip("]"):  # a first ] is a character
            if self.position == len(self.text):
                raise RegexError("a [ is never closed; close it, or write \\[")
            if unicode := self._take(_UNICODE_CLASS):
                size += _unicode_size(unicode, changed=negated or caseless)
            else:
                ranges += self._member()
        return max(1, size + regex_sizes.of_ranges(ranges, negated=negated, caseless=caseless))

    def _member(self) -> list[Range]:
        if posix := self._take(_POSIX_CLASS):
            if posix[2] not in _POSIX_CLASSES:
                raise RegexError("it names an unknown class; use one such as [:alpha:]")
            return _ranges(_POSIX_CLASSES[posix[2]], negated=bool(posix[1]))
        if perl := self._take(_PERL_CLASS):
            return _ranges(_PERL_CLASSES[perl[1].lower()], negated=perl[1].isupper())
        low = self._character()
        high = self._character() if self._take(_RANGE_DASH) else low
        if high < low:
            raise RegexError("a range in [ ] runs backwards; swap its ends, or write \\-")
        return [(low, high)]

    def _character(self) -> int:
        if octal := self._take(_OCTAL):
            return int(octal[1], 8)
        if hexadecimal := self._take(_HEX):
            code = int(hexadecimal[1] or hexadecimal[2], 16)
            if code > LAST_CHARACTER:
                raise RegexError("a \\x{ } is beyond Unicode; use at most 10FFFF")
            return code
        escaped = self._skip("\\")
        character = self.text[self.position : self.position + 1]
        self.position += 1
        if not character:
            raise RegexError("it ends in a backslash; remove it, or double it")
        if escaped and character in _CONTROLS:
            return ord(_CONTROLS[character])
        if escaped and (character.isalnum() or not character.isascii()):
            shown = character if character.isprintable() else "?"
            raise RegexError(f"\\{shown} has no meaning there; remove the backslash, or double it")
        return ord(character)


def _counts(repeat: re.Match[str]) -> tuple[int, int | None]:
    """The least and the most times. Nine digits are enough to be over the limit."""
    if repeat[1] is None:
        return _SIGNS[repeat[0][0]]
    least = int(repeat[1][:9])
    if repeat[2] == ",":
        return least, None
    return least, int(repeat[3][:9]) if repeat[3] else least


def _repeated(piece: _Piece, least: int, most: int | None) -> _Piece:
    if most is not None and most < least:
        raise RegexError("a repeat has its larger count first; swap them")
    times = max(most or least, 1)
    if times * piece.copies > _MAX_COPIES:
        raise RegexError(f"it repeats something over {_MAX_COPIES} times; write + or *")
    size = piece.size * times
    if most is not None:
        size += most - least
    elif piece.may_be_empty or piece.has_loop:  # RE2 may copy a part of such a loop's body
        size += piece.size + _LOOP
    else:
        size += _LOOP
    may_be_empty = piece.may_be_empty or least == 0
    return _Piece(size, piece.copies * times, may_be_empty, piece.has_loop or most is None)


def _ranges(pairs: str, *, negated: bool = False) -> list[Range]:
    ranges = [(ord(low), ord(high)) for low, high in zip(pairs[::2], pairs[1::2], strict=True)]
    return regex_sizes.complement(ranges) if negated else ranges


def _unicode_size(found: re.Match[str], *, changed: bool) -> int:
    letter, caret, long_name, short_name = found.groups("")
    sizes = UNICODE_CLASSES.get(long_name or short_name)
    if sizes is None:
        raise RegexError("it names an unknown Unicode class; use one such as \\pL or \\p{Greek}")
    return sizes.negated_or_caseless if changed or caret or letter == "P" else sizes.plain
