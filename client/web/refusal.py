"""Errors as HTTP gives them."""

from tunehound.daemon.protocol.replies import Error
from tunehound.index.errors import Code, TunehoundError

_STATUSES = {
    400: (Code.BAD_MESSAGE, Code.BAD_USAGE, Code.BAD_AUDIO, Code.AMBIGUOUS_SONG),
    403: (Code.FORBIDDEN,),
    404: (Code.NOT_FOUND, Code.NO_SUCH_SONG),
    408: (Code.TIMEOUT,),
    409: (Code.OUT_OF_ORDER, Code.NO_NCD, Code.NO_MODEL, Code.OFFLINE),
    413: (Code.TOO_LARGE,),
    415: (Code.NOT_AUDIO,),
    429: (Code.BUSY,),
    502: (Code.MPD, Code.WRONG_KEY, Code.BAD_VERSION),
    503: (Code.NO_DAEMON,),
}
_FOR_GUESTS = {
    Code.NO_DAEMON: "the music server is not running",
    Code.BUSY: "the music server is busy; try again in a moment",
    Code.BAD_AUDIO: "that audio cannot be used",
}


class Refusal(TunehoundError):
    """An error of the web server's own. It names no path, so a guest may read it."""

    def __init__(self, code: Code, message: str, status: int | None = None) -> None:
        super().__init__(code, message)
        self.status = status


def status_of(error: TunehoundError) -> int:
    if isinstance(error, Refusal) and error.status:
        return error.status
    return next((status for status, codes in _STATUSES.items() if error.code in codes), 500)


def shown(error: TunehoundError, *, guest: bool) -> Error:
    """Any message from elsewhere may name a path, so a guest gets other words."""
    if guest and not isinstance(error, Refusal):
        return Error(error.code, _FOR_GUESTS.get(error.code, "the music server could not do that"))
    return Error(error.code, error.message)
