"""What the daemon sends, in answer to a request or as an event."""

from tunehound.daemon.protocol.replies.hearing import Evidence, Match, NoMatch, Progress
from tunehound.daemon.protocol.replies.library import (
    Changed,
    CoverData,
    Data,
    Duplicates,
    Failed,
    Patterns,
    Playlist,
    Scan,
    ScoredSong,
    Song,
    Songs,
    Version,
)
from tunehound.daemon.protocol.replies.plays import (
    Deleted,
    Entry,
    History,
    Outage,
    Play,
    Source,
    Stretch,
    Total,
    Totals,
    Unknown,
)
from tunehound.daemon.protocol.replies.state import Alive, Done, Error, Status

__all__ = [
    "Alive",
    "Changed",
    "CoverData",
    "Data",
    "Deleted",
    "Done",
    "Duplicates",
    "Entry",
    "Error",
    "Event",
    "Evidence",
    "Failed",
    "History",
    "Match",
    "NoMatch",
    "Outage",
    "Patterns",
    "Play",
    "Playlist",
    "Progress",
    "Reply",
    "Scan",
    "ScoredSong",
    "Song",
    "Songs",
    "Source",
    "Status",
    "Stretch",
    "Total",
    "Totals",
    "Unknown",
    "Version",
]

Event = Match | NoMatch | Changed | Entry
Reply = (
    Event
    | Progress
    | Evidence
    | Playlist
    | Patterns
    | Songs
    | Duplicates
    | Data
    | CoverData
    | History
    | Totals
    | Source
    | Deleted
    | Failed
    | Scan
    | Status
    | Alive
    | Done
    | Error
)
