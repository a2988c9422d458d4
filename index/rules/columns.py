"""Applying rules to a whole catalogue at once."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from tunehound.index.arrays import Flags, Ints
from tunehound.index.model.vocabulary import no_model
from tunehound.index.rules.fields import FIELDS
from tunehound.index.rules.syntax import TERMS, Rule, Term
from tunehound.index.song import Song

_UNDESCRIBED = Term("sounds", "", negated=True, test=bool)


class Columns:
    """Songs, field by field. A field is read when it is first asked for, and a term tested once."""

    def __init__(self, songs: Sequence[Song]) -> None:
        self.songs = songs
        self._columns: dict[str, tuple[list[Any], Ints]] = {}
        self._matches: dict[Term, Flags] = {}

    def passing(self, rule: Rule, *, by_recording: bool = False) -> Flags:
        """Flag the songs that pass. `by_recording`, one copy's tag counts for all the copies."""
        passed = np.zeros(len(self.songs), np.bool_)
        for terms in rule:
            met = np.ones(len(self.songs), np.bool_)
            for term in terms:
                meeting = self._meeting(term, by_recording)
                if term.name == "sounds":
                    undescribed = self._meeting(_UNDESCRIBED, by_recording)
                    if term.lenient:
                        meeting |= undescribed
                    elif undescribed.all():
                        raise no_model()
                met &= meeting
            passed |= met
        return passed

    def _meeting(self, term: Term, by_recording: bool) -> Flags:
        matches = self._matching(term)
        if by_recording and not FIELDS[term.name].of_file:
            matches = np.bincount(self._recordings, matches)[self._recordings] > 0
        return matches != term.negated

    @cached_property
    def _recordings(self) -> Ints:
        return _numbered([song.recording for song in self.songs])[1]

    def _matching(self, term: Term) -> Flags:
        if term.name == "today":
            return np.full(len(self.songs), term.test(date.today().timetuple()[1:3]))
        if (matches := self._matches.get(term)) is None:
            if term.name not in self._columns:
                self._columns[term.name] = _numbered([*map(FIELDS[term.name].read, self.songs)])
            values, places = self._columns[term.name]
            if len(self._matches) > 2 * TERMS:
                self._matches = {}
            matches = np.fromiter(map(term.test, values), np.bool_, len(values))[places]
            self._matches[term] = matches
        return matches


def _numbered(values: list[Any]) -> tuple[list[Any], Ints]:
    """Return the distinct values, and the place of each value among them."""
    places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return list(places), np.fromiter(map(places.__getitem__, values), np.int32, len(values))
