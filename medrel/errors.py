"""Errors that a user can act on. Their messages hold files, ids and offsets, never note text."""

import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

TRACEBACK_VARIABLE = "MEDREL_TRACEBACK"
FAILED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141
"""Exit statuses. 1 is kept for output that is complete except for the notes reported."""

# torch and ONNX Runtime have no one exception for it.
_OUT_OF_MEMORY = re.compile(r"out of memory|allocate memory|bad.alloc", re.IGNORECASE)


class MedrelError(Exception):
    """Bad input or a refused request."""


class NoteError(MedrelError):
    """One note cannot be processed; the others can."""


@contextmanager
def failing_as(problem: str) -> Iterator[None]:
    """Report whatever a library raises, since each file format and client has its own kinds."""
    try:
        yield
    except (MedrelError, BrokenPipeError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise MedrelError(f"{problem}: {cause}") from error


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End a command with one line, not a traceback, when the user can fix the cause."""
    try:
        yield
        if sys.stdout:
            sys.stdout.flush()
    except BrokenPipeError:
        _exit_on_closed_pipe()
    except SystemExit as exit:
        if isinstance(exit.__context__, BrokenPipeError):  # rich answers one with status 1
            _exit_on_closed_pipe()
        raise
    except (MedrelError, OSError) as error:
        _fail(str(error), error)
    except MemoryError as error:
        _fail(_crash_message(error), error)
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None


@contextmanager
def exit_on_crash() -> Iterator[None]:
    """End a command that crashes with status 2, where Python would give 1.

    The exception's own message is withheld, because a library may quote a note in it.
    """
    try:
        yield
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in a Rust library is no `Exception`.
        _fail(_crash_message(error), error)


def _crash_message(error: BaseException) -> str:
    if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
        return "out of memory. Free some, or choose another --device, and run the command again."
    if isinstance(error, ImportError):
        return f"medrel's installation is incomplete: {error}"
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"medrel crashed with {type(error).__name__} in {Path(place.filename).name}, line "
        f"{place.lineno}. {TRACEBACK_VARIABLE}=1 shows the traceback, which holds no note text."
    )


def _fail(message: str, error: BaseException) -> NoReturn:
    with suppress(OSError):  # The status must hold even if nobody reads the message.
        if os.environ.get(TRACEBACK_VARIABLE, "") not in ("", "0"):
            sys.stderr.writelines(_traceback_lines(error))
        print(f"error: {message}", file=sys.stderr)
    raise SystemExit(FAILED) from error


def _traceback_lines(error: BaseException) -> Iterator[str]:
    """The frames and exception types of a failure and its causes, without their messages."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    for failure in reversed(chain):
        yield "Traceback (most recent call last):\n"
        yield from traceback.format_tb(failure.__traceback__)
        yield f"{type(failure).__name__}\n\n"


def _exit_on_closed_pipe() -> NoReturn:
    # Python flushes both streams as it ends, and would fail again with another status.
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    raise SystemExit(PIPE_CLOSED) from None
