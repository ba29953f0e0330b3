"""Refusing what a later release stored, rather than misreading it."""

from medrel.errors import MedrelError


def check_format_version(found: object, supported: int, what: object) -> None:
    """Refuse a stored version above `supported`, or one that is no number. `what` names it."""
    if type(found) is not int:
        raise MedrelError(f"{what} is damaged: its format version is not a whole number.")
    if found > supported:
        raise MedrelError(
            f"{what} has format version {found}, from a newer release; this one reads up to "
            f"{supported}. Upgrade medrel."
        )
