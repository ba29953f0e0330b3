"""Where things are in a local hub.

revisions/<kind>/<name>@<number>/       one complete push, never changed afterwards
checksums/<kind>/<name>@<number>.json   what it held; this stays when the revision is deleted
<kind>/<name>                           a link to the latest revision
hub.json                                the format version
"""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, get_args

from medrel.errors import MedrelError
from medrel.files import check_format_version
from medrel.hub.checksums import verify

Kind = Literal["models", "datasets"]
HubDir = str | Path | None

FORMAT_VERSION = 1
MARKER = "hub.json"
_PART = r"[A-Za-z0-9_](?:[A-Za-z0-9_.-]{0,94}[A-Za-z0-9_])?"
_NAME = re.compile(rf"{_PART}(?:/{_PART})?")


@dataclass(frozen=True)
class Entry:
    """A model or dataset in a hub, with the time and size in bytes of its current revision."""

    kind: Kind
    name: str
    revisions: list[int]
    current: str
    """The name and number of its latest revision that remains."""
    pushed: datetime
    size: int


def hub_folder(hub_dir: HubDir = None) -> Path:
    """`hub_dir`, or `$MEDREL_HUB`, or a folder in the user's data directory."""
    data_home = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    chosen = hub_dir or os.environ.get("MEDREL_HUB") or data_home / "medrel" / "hub"
    return Path(chosen).expanduser().absolute()


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise MedrelError(
            f"{name!r} is not a hub name. Use NAME or TEAM/NAME, each part being up to 96 letters, "
            "digits and '_', with '-' and '.' allowed inside."
        )


def check_format(hub: Path) -> None:
    marker = hub / MARKER
    if not marker.is_file():
        return
    try:
        version = int(json.loads(marker.read_bytes())["format_version"])
    except (ValueError, KeyError, TypeError):
        raise MedrelError(f"{marker} is damaged. Delete it; the next push restores it.") from None
    check_format_version(version, FORMAT_VERSION, f"the hub {hub}")


def revision_folder(hub: Path, kind: Kind, name: str, number: int) -> Path:
    return hub / "revisions" / kind / f"{name}@{number}"


def checksum_file(hub: Path, revision: Path) -> Path:
    return hub / "checksums" / f"{revision.relative_to(hub / 'revisions')}.json"


def is_pushed(folder: Path) -> bool:
    """Whether a path leads into some hub's revisions."""
    return _hub_around(folder.resolve()) is not None


def _hub_around(folder: Path) -> Path | None:
    found = (p for p in folder.parents if p.name == "revisions" and p.with_name(MARKER).is_file())
    return next((path.parent for path in found), None)


def revisions(hub: Path, kind: Kind, name: str) -> list[int]:
    return _numbers((hub / "revisions" / kind).glob(f"{name}@*"))


def last_number(hub: Path, kind: Kind, name: str) -> int:
    """The highest number ever given to a name's revisions, deleted ones included, or 0."""
    link = hub / kind / name
    traces = [file.with_suffix("") for file in (hub / "checksums" / kind).glob(f"{name}@*.json")]
    if link.is_symlink():  # all that remains of a revision from before there were checksums
        traces.append(link.readlink())
    return max([*revisions(hub, kind, name), *_numbers(traces)], default=0)


def _numbers(paths: Iterable[Path]) -> list[int]:
    numbers = (path.name.rpartition("@")[2] for path in paths)
    return sorted(int(number) for number in numbers if number.isdecimal())


def resolve(name_or_path: str | Path, kind: Kind, hub_dir: HubDir = None) -> Path | None:
    """An existing folder, or else the hub's `name[@revision]`, or else None.

    A hub name gives its revision's own folder, which a push during the read cannot change.
    A revision whose files are not as they were pushed is refused, however it is named.
    """
    folder = _find(name_or_path, kind, hub_dir)
    if folder and (hub := _hub_around(folder.resolve())):
        verify(folder, checksum_file(hub, folder.resolve()))
    return folder


def _find(name_or_path: str | Path, kind: Kind, hub_dir: HubDir) -> Path | None:
    folder = Path(os.path.expanduser(name_or_path))  # noqa: PTH111 (Path's raises on "~name")
    if name_or_path and folder.is_dir():
        return folder.resolve() if folder.is_symlink() else folder
    name, at, revision = str(name_or_path).partition("@")
    if not _NAME.fullmatch(name):
        return None
    hub = hub_folder(hub_dir)
    check_format(hub)
    known = revisions(hub, kind, name)
    if not known:
        return None
    if not at:
        link = hub / kind / name
        if link.is_symlink() and not link.exists():
            raise MedrelError(
                f"the latest revision of {name} was deleted from the hub {hub}. Name one that "
                f"remains, such as {name}@{known[-1]}."
            )
        return link.resolve() if link.is_symlink() else None
    if revision not in map(str, known):
        raise MedrelError(
            f"{name} has no revision {revision!r} in the hub {hub}. "
            f"It has {', '.join(map(str, known))}."
        )
    return revision_folder(hub, kind, name, int(revision))


def list_entries(hub_dir: HubDir = None) -> list[Entry]:
    """Every model and dataset that this user can read, by kind and name."""
    hub = hub_folder(hub_dir)
    check_format(hub)
    found = (
        _entry(hub, kind, link)
        for kind in get_args(Kind)
        for link in sorted([*(hub / kind).glob("*"), *(hub / kind).glob("*/*")])
        if link.is_symlink()
    )
    return [entry for entry in found if entry]


def _entry(hub: Path, kind: Kind, link: Path) -> Entry | None:
    name = link.relative_to(hub / kind).as_posix()
    known, folder = revisions(hub, kind, name), link.resolve()
    if known and not os.path.lexists(folder):
        folder = revision_folder(hub, kind, name, known[-1])
    if not os.access(folder, os.R_OK):
        return None
    return Entry(
        kind,
        name,
        known,
        current=f"{name}@{folder.name.rpartition('@')[2]}",
        pushed=datetime.fromtimestamp(folder.stat().st_mtime).astimezone(),
        size=sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()),
    )
