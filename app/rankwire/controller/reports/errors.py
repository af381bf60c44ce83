"""The rejection of a report."""

from http import HTTPStatus


class ReportRejectedError(Exception):
    """A report that is not stored. `status` is the HTTP status of the response, and the message is its body."""

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status
