"""Errors that a user can act on. Their messages hold files, ids and offsets, never note text."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class MedrelError(Exception):
    """Bad input or a refused request."""


class NoteError(MedrelError):
    """One note cannot be processed; the others can."""


@contextmanager
def failing_as(problem: str) -> Iterator[None]:
    """Report whatever a library raises, since each file format and client has its own kinds."""
    try:
        yield
    except (MedrelError, BrokenPipeError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise MedrelError(f"{problem}: {cause}") from error


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End a command with one line, not a traceback, when the user can fix the cause."""
    try:
        yield
    except BrokenPipeError:
        raise SystemExit(141) from None
    except (MedrelError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
