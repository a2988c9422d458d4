"""Every figure that matching may be tuned by. None of them changes what a store holds.

Times are in frames unless a name says otherwise. docs/method.md says how they were chosen.
"""

from typing import NamedTuple

SECOND = 32  # frames, near enough

Curve = tuple[tuple[float, ...], tuple[float, ...]]
"""Some lengths of a query, or other sizes, and a figure at each; between them it runs straight."""


class Chance(NamedTuple):
    """What each frequency matches by chance is taken off a surface."""

    near_frames: int = 16  # to either side
    near_share: float = 0.45  # of the mean over those frames,
    overall_share: float = 0.5  # and of the mean over all
    variance_cells: int = 6  # to either side, over which what is left is measured
    least_variance: float = 0.15


class Independence(NamedTuple):
    """Matches that come together prove less than matches that are spread."""

    together_frames: int = 5  # a song's points this close in time share their weight,
    sharing: float = 0.25  # by this power of their number, or one drum hit would match everything
    band_cells: int = 4
    band_share: float = 0.5  # evidence that is all in one band loses this share,
    moment_frames: int = 4
    moment_share: float = 0.5  # and all in one moment, this
    least_bands: float = 4.0  # evidence from fewer, as from a tone, shrinks in proportion
    doubt: float = 4.0  # the variance of a few more points: one proves nothing


class Breadth(NamedTuple):
    """How widely one kind of search casts about, in a segment of `Tuning.usual_frames`."""

    voters_a_second: float  # the query's strongest points, which are all that vote
    places: int  # put forward
    windows: int = 0  # taken from the shortlist, to find those places in


class Unit(NamedTuple):
    """The unit of the match sum in one kind of look."""

    usual: float  # the evidence that rivals usually reach in a second,
    usual_power: float  # which grows by this power of the seconds
    rival_power: float  # the unit follows this power of what they do reach, over the usual
    caution: Curve  # every look is a chance to be wrong, and an early one can afford to wait
    few_rivals: Curve = (10, 100), (1.22, 1)  # by recordings: a few show less of what chance can do
    turntable: float = 1  # a speed that goes with its pitch is one chance, not two


class Copies(NamedTuple):
    """When two songs are copies. Stores must judge their groups again if this gets stricter."""

    alike: float = 0.8  # the correlation of two signatures that makes a pair worth comparing
    suspects: int = 8
    shifts: int = 8  # that are tried in full
    piece_frames: int = 48
    shared: float = 0.6  # of all their points, which lossy copies share even at low bit rates,
    shared_in_piece: float = 0.2  # and of those in one piece
    stray_pieces: float = 0.02  # the share that may differ: fades, where an encoder keeps little
    dip_pieces: int = 4  # no passage this long
    dip: float = 0.6  # shares less than this much of what is usual for the pair,
    fade_pieces: int = 2  # but for this many at either end
    voice_pieces: int = 6  # in no passage this long
    foreign: float = 0.1  # has one a share of foreign points that is larger by this:
    voice_hz: float = 1000  # points below this,
    foreign_frames: int = 32  # with none in the other song within this time
    foreign_cells: int = 2  # and this pitch


class Tracking(NamedTuple):
    """Checking that a song goes on. Evidence is that of one second, or of the window."""

    most: float = 5  # that one second may count as,
    timing: float = 2  # and no more than this many times its lead over the places just beside it
    # How far a song reaches is judged by its trace: evidence that is not discounted for bunching.
    trace: Independence = Independence(band_share=0.0, moment_share=0.0, least_bands=2.0)
    bar: float = 1.8  # the trace that speaks neither for the song nor against it
    deepest: float = 7  # the total falls no further below its highest; there the song is lost
    whole: float = 0.5  # a song reaches its own end unless the total has fallen by this
    edge_share: float = 0.5  # of a second's mean, which a point must meet to be within the song
    usual_seconds: int = 10  # over which the usual evidence is averaged
    slip_frames: int = 18  # that may be lost or repeated without losing the song,
    slipped: float = 5.5  # given this evidence at the new place,
    slip_gain: float = 2  # and this many times that at the old
    correcting: float = 1  # evidence after which the place is corrected,
    window: int = 3  # on these seconds,
    locked: float = 4  # given this evidence
    pitch_gain: float = 1.04
    anchors: int = 10  # corrections, over which the speed is measured
    near_1: tuple[float, float] = 0.004, 0.0025  # a speed and a pitch that count as unchanged


class Following(NamedTuple):
    """Making plays of a stream. Times are in seconds of SECOND frames."""

    memory: int = 60  # a play reaches back this far from its sighting, at most
    context: int = 3  # before a second, from which its chance is judged
    present: float = 2  # evidence in the last second, of a song that is playing
    explaining: float = 0.6  # while it keeps this share of its usual, nothing else is looked for
    longest_search: int = 8
    easy_search: int = 3  # up to this long, the pyramid alone is tried first
    clear: float = 2.2  # the match sum that ends a search early,
    faint: float = 1.3  # and that makes a sighting at its end
    # The evidence in a second that speaks neither for its being this song nor against, by how well
    # the sighting fits elsewhere in the song too: other songs may have the same loop.
    proof_bar: Curve = (0.6, 0.8), (0.7, 1.5)
    proof: Curve = (2, 5), (8, 13)  # the tracker's proof that a play needs, by its song's length
    sighting_worth: float = 7  # added to it, for each unit of the sighting's sum above the bound
    shortest_play: int = 4  # songs often share a shorter sample
    most_of_song: float = 0.7  # a jingle need only be heard for this share of its length
    alike: float = 0.35  # the share of their points that two versions have in common
    same_place: float = 3
    back_to_back: float = 1.5  # from one play's end to where the next song would have begun
    longest_jump: float = 10  # a song that turns up at another place within this is the same play,
    longest_lapse: float = 35  # as is one that turns up where it should within this
    report_every: int = 5
    stop: int = 12  # without its song, before a stop is announced
    stop_in_silence: int = 5
    interlude: int = 6  # between two songs, that is a stop and not only a change
    shortest_unknown: float = 3
    longest_pause: float = 2  # within an unknown stretch
    longest_unknown: float = 600 / 1.024


class Tuning(NamedTuple):
    """In the order in which a look needs them."""

    # Surfaces and evidence
    chance: Chance = Chance()
    independence: Independence = Independence()
    pyramid_share: float = 0.3  # beside the dense surface
    easy_sharpness: float = 5  # in clear sound, the strongest points are the song's
    sharpness: Curve = (32, 104), (3, 1)  # beside the dense surface
    least_peak: float = 1.5  # standard deviations; a lower peak never votes

    # Candidates
    easy_scan: Breadth = Breadth(48, 24)
    atom_scan: Breadth = Breadth(75, 50)
    peak_scan: Breadth = Breadth(200, 320)  # by the peaks of a dense surface
    shortlist: Breadth = Breadth(100, 25, windows=80)
    changed: Breadth = Breadth(75, 60, windows=400)
    usual_frames: int = 1 << 21
    more_places: float = 0.35  # they grow by this power of a larger segment's size,
    fewer_voters: float = 0.25  # and a scan's voters shrink by this power of a larger library's
    shortlist_sharpness: float = 6  # the power of the weights in its histogram
    least_change: float = 0.83  # of speed and of pitch,
    most_change: float = 1.18
    speed_step: float = 0.02
    pitch_step: float = 0.005
    climbed: int = 12  # changed places, in each look
    kept: int = 32  # unchanged places that the next look weighs again

    # Pace: a search is due once the excerpt is some factor longer than the part that it has seen
    costly_frames: float = 3.5e7  # in a library this large, that factor is 2 for the full scan;
    vast_frames: float = 1.3e9  # in one this large, every search starts and comes twice as late
    shortlist_factor: float = 1.15
    changed_factor: tuple[float, float] = 1.35, 1.8  # at least and at most
    headstarts: tuple[int, int, int] = 24, 32, 45  # as if the shortlist, scan and changed saw these
    last_factor: float = 1.25  # the costly searches wait for a last look that is this near
    hopeful: float = 1.45  # a query stays easy while its match sum is this high,
    hopeful_frames: int = 48  # until it has this much sound
    nearly: float = 1.5  # while an unchanged place has this match sum, no changes are tried

    # The match sum
    easy_unit: Unit = Unit(3.37, 0.33, 0.5, ((32,), (1.72,)))
    unit: Unit = Unit(1.62, 0.27, 1.55, ((70, 100, 160, 280, 312), (0.99, 1.02, 0.97, 1.01, 0.82)))
    changed_unit: Unit = Unit(
        1.86, 0.27, 1, ((62, 130, 280, 312), (1.09, 1.23, 1.41, 1.18)), ((3, 10), (1.35, 1)), 0.89
    )
    turntable_frames: float = 2  # by which that speed and pitch may part over the query
    rivals: int = 5
    least_rivals: float = 1.03  # of the usual
    tie: float = 0.75  # a runner-up with this share of the leader's evidence is tied with it,
    standing_out: float = 2  # if it also has this many times the evidence of the
    background_rank: int = 7  # rivals from this rank on
    false_share: float = 0.004  # of unknown songs pass 1.85, and fewer pass a higher sum
    false_power: float = 7  # by this power

    # Settling on a place
    nudges: int = 6  # half steps of pitch to either side, tried as a turntable makes them
    steady_frames: int = 2 * SECOND  # of sound, before which an unchanged speed stays so
    lean: float = 0.022  # a speed is in doubt if those that fit lie this far off after a second,
    noisy_lean: float = 1.8  # or this many times as far, in noise,
    lean_power: float = 6  # weighted by this power of their evidence
    simplicity: tuple[float, ...] = 4, 3, 1, 1, 0  # evidence added to each of `settle`'s warps
    repeats: int = 8  # other places in the song that are tried
    repeat: float = 0.93  # of the best place's fit, with which one of them is tied
    repeat_frames: int = 2 * SECOND  # of sound, before which that tie is worth a wait
    speed_frames: int = 4 * SECOND  # and before which a doubt about the speed is
    loop: Curve = (0.82, 0.92), (1, 0.86)  # what is left of a faint sum if a repeat fits this well
    set_factor: float = 2.5  # a set is at least this many times as long as a song in it,
    shortest_song_frames: int = 40 * SECOND  # and a song this long; less may be a fragment

    tracking: Tracking = Tracking()
    following: Following = Following()
    copies: Copies = Copies()


TUNING = Tuning()
