"""From the text of a rule to its terms. The client loads this module, so it stays light."""

import re
import shlex
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache
from itertools import pairwise

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.rules.fields import ALIASES, FIELDS
from tunehound.index.rules.values import TESTS, Test

TERMS = 64
_TERM = re.compile(r"([-^]?)(?:([A-Za-z_]*):)?(.*)", re.DOTALL)
_FIELD = rf"[-^]?(?:{'|'.join(filter(None, [*FIELDS, *ALIASES]))})"
_NAMED = f"{_FIELD}:"
_COMPARED = re.compile(rf"{_FIELD} ?(?:!?=|[<>])", re.IGNORECASE)
_JOINED = re.compile(rf"[,;&|!(+]{_NAMED}", re.IGNORECASE)
_SPELT_OUT = re.compile(rf"(?:and|or|not|&&?|\|\|?|!) {_NAMED}", re.IGNORECASE)
_BARE = re.compile(r"[^-^:/~][^:]*$")
_OPERATORS = "write a space for `and`, a comma and a space for `or`, ^ for `not`, and no brackets"
# Within quotation marks, these are text. Stand-ins keep them apart until a value is read.
_QUOTE, _UNQUOTE = str.maketrans(",|*", "\1\2\3"), str.maketrans("\1\2\3", ",|*")


@dataclass(frozen=True)
class Term:
    """One condition, such as `^genre:jazz`. `test` takes the field's value, and never negates."""

    name: str
    pattern: str
    negated: bool
    test: Test = field(compare=False)
    lenient: bool = field(default=False, compare=False)  # see `parse_rule`


Rule = tuple[tuple[Term, ...], ...]
"""A song passes if it meets every term of some alternative."""


@lru_cache(64)
def parse_rule(text: str, *, lenient: bool = False) -> Rule:
    """Raises `bad_usage`, naming the fault. An empty rule passes every song.

    In a `lenient` rule, a song that the model has not described meets every term about sounds.
    """
    alternatives: list[list[Term]] = [[]]
    for word, following in pairwise([*_split(text), ""]):
        if term := word.removesuffix(","):
            try:
                _check_operators(word, following)
                alternatives[-1].append(_term(term, lenient))
            except ValueError as error:
                raise _fault(f"in `{term.translate(_UNQUOTE)}`, {error}") from None
        if word.endswith(","):
            alternatives.append([])
    if len(alternatives) > 1 and not all(alternatives):
        raise _fault("a comma means `or`, and needs a term on each side")
    return tuple(map(tuple, alternatives))


def _fault(problem: str) -> TunehoundError:
    return TunehoundError(Code.BAD_USAGE, f"bad rule: {problem}")


def _split(text: str) -> list[str]:
    """As a shell would; but backslashes stay, and so does an apostrophe within a word."""
    text = re.sub("[“”„]", '"', text)
    text = re.sub(r"(?<=\w)'(?=\w)", "\0", text)
    text = re.sub(r"""("[^"]*"|'[^']*')""", lambda quoted: quoted[0].translate(_QUOTE), text)
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        words = [word.replace("\0", "'") for word in lexer]
    except ValueError:
        raise _fault("a quotation mark is not closed") from None
    if sum(1 + word[:-1].count(",") for word in words) > TERMS:
        raise _fault(f"it has more than {TERMS} terms")
    return words


def _check_operators(word: str, following: str) -> None:
    """Read as text, another language's operator would quietly bar all songs, or none."""
    word, is_last = word.removesuffix(","), word.endswith(",")
    is_pattern = "::" in word or word.lstrip("-^").startswith(":")
    is_joined = word.startswith(",") or (_JOINED.search(word) and not is_pattern)
    if is_joined or word in ("AND", "OR", "NOT") or _SPELT_OUT.match(f"{word} {following}"):
        raise ValueError(_OPERATORS)
    if _COMPARED.match(f"{word} {following}"):
        raise ValueError("a field takes a colon, as in genre:jazz, ^genre:jazz or year:1990..")
    if "|" in word and not is_pattern:
        raise ValueError("write a comma between values, or put the | in quotation marks")
    if "*" in word and not is_pattern:
        raise ValueError("text is found anywhere, so leave out the *, or put it in quotation marks")
    if is_last and re.match(_NAMED, word, re.I) and word[0] in "-^" and _BARE.match(following):
        raise ValueError("for neither value, put no space after the comma; for `or`, one before it")


def _term(word: str, lenient: bool) -> Term:
    [(sign, name, pattern)] = _TERM.findall(word)[:1]
    if word[len(sign) :].startswith(":"):
        pattern = f":{pattern}"
    elif not name and pattern.startswith(("/", "~/")):
        name = "path"
    name = ALIASES.get(name.lower(), name.lower())
    if name not in FIELDS:
        close = get_close_matches(name, FIELDS, n=1)
        hint = f"did you mean {close[0]}?" if close else f"use {', '.join(filter(None, FIELDS))}"
        raise ValueError(f"there is no field {name}; {hint}")
    if not pattern:
        raise ValueError("a value is missing; put no space after the colon or ^")
    tests = [TESTS[FIELDS[name].kind](value) for value in _values(pattern)]
    either = tests[0] if len(tests) == 1 else lambda value: any(test(value) for test in tests)
    return Term(name, pattern, bool(sign), either, lenient)


def _values(pattern: str) -> list[str]:
    """Split `a,b` into its values. A leading = or =~ holds for all of them."""
    if pattern.startswith(":"):
        return [pattern.translate(_UNQUOTE)]
    [(match, rest)] = re.findall(r"^(=~?)?(.*)", pattern, re.DOTALL)
    if "," in rest and not all(rest.split(",")):
        raise ValueError("a value is missing beside a comma")
    values = (value.translate(_UNQUOTE) for value in rest.split(","))
    return [value if n and value[0] == "=" else match + value for n, value in enumerate(values)]
