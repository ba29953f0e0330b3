"""Where things are in a local hub.

revisions/<kind>/<name>@<number>/   one complete push, never changed afterwards
<kind>/<name>                       a link to the latest of them
hub.json                            the format version
"""

import json
import os
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, get_args

from medrel.errors import MedrelError

Kind = Literal["models", "datasets"]
HubDir = str | Path | None

FORMAT_VERSION = 1
MARKER = "hub.json"
_PART = r"[A-Za-z0-9_](?:[A-Za-z0-9_.-]{0,94}[A-Za-z0-9_])?"
_NAME = re.compile(rf"{_PART}(?:/{_PART})?")


@dataclass(frozen=True)
class Entry:
    kind: Kind
    name: str
    revisions: list[int]
    current: str
    """The name and revision that a bare name stands for."""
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
        newer = json.loads(marker.read_bytes())["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise MedrelError(f"{marker} is damaged. Delete it; the next push restores it.") from None
    if newer:
        raise MedrelError(f"the hub {hub} was made by a newer release of medrel. Upgrade medrel.")


def revision_folder(hub: Path, kind: Kind, name: str, number: int) -> Path:
    return hub / "revisions" / kind / f"{name}@{number}"


def is_pushed(folder: Path) -> bool:
    """Whether a path leads into some hub's revisions."""
    parents = folder.resolve().parents
    return any(p.name == "revisions" and p.with_name(MARKER).is_file() for p in parents)


def revisions(hub: Path, kind: Kind, name: str) -> list[int]:
    found = (hub / "revisions" / kind).glob(f"{name}@*")
    numbers = (folder.name.rpartition("@")[2] for folder in found)
    return sorted(int(number) for number in numbers if number.isdecimal())


def resolve(name_or_path: str | Path, kind: Kind, hub_dir: HubDir = None) -> Path | None:
    """An existing folder, or else the hub's `name[@revision]`, or else None.

    A hub name gives its revision's own folder, which a push during the read cannot change.
    """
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
        return link.resolve() if link.is_symlink() and link.is_dir() else None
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
    return [
        _entry(hub, kind, link)
        for kind in get_args(Kind)
        for link in sorted([*(hub / kind).glob("*"), *(hub / kind).glob("*/*")])
        if link.is_symlink() and os.access(link, os.R_OK)
    ]


def _entry(hub: Path, kind: Kind, link: Path) -> Entry:
    name = link.relative_to(hub / kind).as_posix()
    folder = link.resolve()
    return Entry(
        kind,
        name,
        revisions(hub, kind, name),
        current=f"{name}@{folder.name.rpartition('@')[2]}",
        pushed=datetime.fromtimestamp(folder.stat().st_mtime).astimezone(),
        size=sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()),
    )
