"""How many instructions RE2 needs for one character of a class.

Each figure is an upper bound, since RE2 shares some instructions and we count them all.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

Range = tuple[int, int]

LAST_CHARACTER = 0x10FFFF
_LAST_ASCII = 0x7F
_ALL_BEYOND_ASCII = 6  # RE2 has a short form for this one range
_LAST_OF_EACH_LENGTH = (_LAST_ASCII, 0x7FF, 0xFFFF, LAST_CHARACTER)  # in UTF-8
_MOST_FOR_OTHER_CASES = 900
_MOST_FOR_NEGATING = 250


class UnicodeClass(NamedTuple):
    plain: int
    negated_or_caseless: int


# Measured with RE2's ProgramSize. Only the names that both RE2 and istiod's Go know are here: Go
# 1.25 cannot find a script whose name has two words, and RE2 has none of Go's aliases.
# fmt: off
_LARGE = {
    "Arabic": (98, 118), "C": (70, 104), "Cf": (51, 98), "Common": (352, 403), "Cyrillic": (33, 57),
    "Ethiopic": (63, 82), "Greek": (62, 93), "Han": (80, 80), "Hangul": (36, 60),
    "Inherited": (66, 124), "Katakana": (34, 59), "L": (1196, 1199), "Latin": (78, 109),
    "Ll": (822, 884), "Lm": (133, 252), "Lo": (932, 995), "Lu": (790, 846), "M": (551, 744),
    "Mc": (309, 429), "Mn": (573, 813), "N": (233, 472), "Nd": (86, 265), "Nl": (31, 64),
    "No": (149, 274), "P": (330, 577), "Pd": (37, 72), "Pe": (115, 154), "Po": (313, 550),
    "Ps": (122, 158), "S": (442, 555), "Sc": (48, 96), "Sk": (57, 97), "Sm": (113, 169),
    "So": (365, 435),
}
# fmt: on
_SMALL = """
    Adlam Ahom Any Armenian Avestan Balinese Bamum Batak Bengali Bhaiksuki Bopomofo Brahmi
    Braille Buginese Buhid Carian Cc Chakma Cham Cherokee Chorasmian Co Coptic Cs Cuneiform
    Cypriot Deseret Devanagari Dogra Duployan Elbasan Elymaic Georgian Glagolitic Gothic Grantha
    Gujarati Gurmukhi Hanunoo Hatran Hebrew Hiragana Javanese Kaithi Kannada Kawi Kharoshthi
    Khmer Khojki Khudawadi Lao Lepcha Limbu Lisu Lt Lycian Lydian Mahajani Makasar Malayalam
    Mandaic Manichaean Marchen Me Medefaidrin Miao Modi Mongolian Mro Multani Myanmar Nabataean
    Nandinagari Newa Nko Nushu Ogham Oriya Osage Osmanya Palmyrene Pc Pf Phoenician Pi Rejang
    Runic Samaritan Saurashtra Sharada Shavian Siddham Sinhala Sogdian Soyombo Sundanese Syriac
    Tagalog Tagbanwa Takri Tamil Tangsa Tangut Telugu Thaana Thai Tibetan Tifinagh Tirhuta Toto
    Ugaritic Vai Vithkuqi Wancho Yezidi Yi Z Zl Zp Zs
"""
UNICODE_CLASSES = {
    **dict.fromkeys(_SMALL.split(), UnicodeClass(35, 40)),
    **{name: UnicodeClass(*sizes) for name, sizes in _LARGE.items()},
}


@cache
def of_character(code: int, caseless: bool) -> int:
    """Bound the size of one literal character."""
    return of_ranges([(code, code)], negated=False, caseless=caseless)


def of_ranges(ranges: list[Range], *, negated: bool, caseless: bool) -> int:
    """Bound the size of a class that is made of these ranges of code points."""
    ranges = _merged(ranges)
    extra = 0
    if caseless:
        extra = _of_other_cases(ranges, negated)
        ranges = _merged([*ranges, *_other_ascii_case(ranges)])
    if negated:
        ranges = complement(ranges)
    if caseless:  # one instruction takes both cases of an ASCII letter
        ranges = [(low, high) for low, high in ranges if low < ord("A") or high > ord("Z")]
    return extra + sum(_of_range(low, high) for low, high in ranges)


def complement(ranges: list[Range]) -> list[Range]:
    """List the ranges of the code points that are in none of these."""
    gaps, start = [], 0
    for low, high in _merged(ranges):
        if low > start:
            gaps.append((start, low - 1))
        start = high + 1
    if start <= LAST_CHARACTER:
        gaps.append((start, LAST_CHARACTER))
    return gaps


def _merged(ranges: list[Range]) -> list[Range]:
    merged: list[Range] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            earlier_low, earlier_high = merged.pop()
            merged.append((earlier_low, max(high, earlier_high)))
        else:
            merged.append((low, high))
    return merged


def _other_ascii_case(ranges: list[Range]) -> Iterator[Range]:
    for first, last, shift in ((ord("A"), ord("Z"), 32), (ord("a"), ord("z"), -32)):
        for low, high in ranges:
            if low <= last and high >= first:
                yield max(low, first) + shift, min(high, last) + shift


def _of_other_cases(ranges: list[Range], negated: bool) -> int:
    """The other cases that lie beyond ASCII, where even `k` and `s` have one."""
    beyond = sum(high - max(low, _LAST_ASCII) for low, high in ranges if high > _LAST_ASCII)
    beyond += len([low for low, _ in ranges if low > _LAST_ASCII])
    size = min(beyond * 9, _MOST_FOR_OTHER_CASES)
    for cases, length in ((b"kK", 3), (b"sS", 2)):
        if any(low <= case <= high for case in cases for low, high in ranges):
            size += length
    if negated and size:
        size += min(size * 2 + 15, _MOST_FOR_NEGATING)
    return size


def _of_range(low: int, high: int) -> int:
    """RE2 matches bytes, so it splits a range until each part is a run of byte ranges."""
    if (low, high) == (_LAST_ASCII + 1, LAST_CHARACTER):
        return _ALL_BEYOND_ASCII
    for last in _LAST_OF_EACH_LENGTH:
        if low <= last < high:
            return _of_range(low, last) + _of_range(last + 1, high)
    length = next(n for n, last in enumerate(_LAST_OF_EACH_LENGTH, start=1) if high <= last)
    for trailing in range(1, length):
        mask = (1 << 6 * trailing) - 1
        if low | mask == high | mask:
            continue
        if low & mask:
            return _of_range(low, low | mask) + _of_range((low | mask) + 1, high)
        if high & mask != mask:
            return _of_range(low, (high & ~mask) - 1) + _of_range(high & ~mask, high)
    return length
