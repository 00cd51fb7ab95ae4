"""Why a camera or a recording cannot be read."""

import errno

import av

from doppel.errors import DoppelError


class SourceError(DoppelError):
    """Its message never holds the URL, which FFmpeg's own errors do."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


def no_answer() -> SourceError:
    return SourceError("stalled", "it does not answer in time")


def explained(error: av.FFmpegError) -> SourceError:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return SourceError("wrong_password", "it refuses the user name or password")
    if isinstance(error, av.HTTPNotFoundError):
        return SourceError("not_found", "it has no stream at that path")
    if error.errno == errno.ENOENT:
        return SourceError("not_found", "there is no such file or device")
    if isinstance(error, av.ExitError) or error.errno == errno.ETIMEDOUT:
        return no_answer()
    if error.errno in (errno.ECONNREFUSED, errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ECONNRESET, errno.EIO):
        return SourceError("unreachable", f"it cannot be reached ({error.strerror})")
    return SourceError("unreadable", f"it cannot be read as video ({error.strerror})")
