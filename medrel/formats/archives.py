"""Zip and tar archives, unpacked into a private folder that is removed afterwards."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO

from medrel.errors import MedrelError
from medrel.files import StrPath, private_folder, scratch_folder

MAX_UNPACKED_BYTES = 2 * 1024**3
MAX_MEMBERS = 200_000
MAX_MEMBER_DEPTH = 50

_MAX_HEADER_BYTES = 1 << 16
_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError),
    *(ValueError, OverflowError, RuntimeError),
)


class _TarMember(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo | None:
        """tarfile's hook for subclasses. It would read an extended header of any size whole."""
        if self.size < 0 or (not self.isfile() and self.size > _MAX_HEADER_BYTES):
            raise tarfile.ReadError
        return super()._proc_member(archive)  # type: ignore[misc]


def is_archive(path: Path) -> bool:
    try:
        return path.is_file() and (
            path.name.lower().endswith(_SUFFIXES) or zipfile.is_zipfile(path) or _is_tar(path)
        )
    except _DAMAGE:
        return False


@contextmanager
def unpacked(path: StrPath) -> Iterator[Path]:
    """The folder that an archive holds. Any other path yields itself."""
    path = Path(path)
    if not is_archive(path):
        yield path
        return
    with scratch_folder() as temporary:
        folder = private_folder(temporary / path.name)  # so that messages name the archive
        try:
            # A tar comes first: one that ends with a zip inside passes for a zip too.
            members = _tar_members if _is_tar(path) else _zip_members
            for name, content in members(path):
                target = folder.joinpath(*_parts(path, name))
                private_folder(target.parent)
                if target.exists():
                    raise MedrelError(f"{path} holds {name!r} twice. Unpack it yourself.")
                target.touch(mode=0o600)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
        except _DAMAGE as error:
            cause = getattr(error, "strerror", None) or "it is damaged, or not a zip or tar archive"
            raise MedrelError(f"{path} cannot be unpacked: {cause}.") from None
        yield folder


def _is_tar(path: Path) -> bool:
    try:
        tarfile.open(path, tarinfo=_TarMember).close()
    except tarfile.TarError:
        return False
    return True


def _zip_members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not m.filename.endswith(("/", "\\"))]
        # zipfile reads no more than a member's declared size.
        _check_size(path, len(members), sum(member.file_size for member in members))
        for member in members:
            if member.flag_bits & 1:
                raise MedrelError(f"{path} needs a password. Unpack it and name the folder.")
            if stat.S_ISLNK(member.external_attr >> 16):
                raise _not_a_file(path, member.filename)
            with archive.open(member) as content:
                yield member.filename, content


def _tar_members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    size = 0
    with tarfile.open(path, tarinfo=_TarMember) as archive:
        for count, member in enumerate(archive, start=1):
            size += member.size
            _check_size(path, count, size)
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, content
            elif not member.isdir():
                raise _not_a_file(path, member.name)
        # tarfile takes a cut or damaged header for the end, which would lose the later notes.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError


def _parts(archive: Path, name: str) -> tuple[str, ...]:
    member = PureWindowsPath(name)  # reads both kinds of slash, and drive letters
    if member.anchor or ".." in member.parts:
        raise MedrelError(f"{archive}: the member {name!r} points outside the archive.")
    if len(member.parts) > MAX_MEMBER_DEPTH:
        raise MedrelError(f"{archive} has folders more than {MAX_MEMBER_DEPTH} deep.")
    return member.parts


def _check_size(archive: Path, count: int, size: int) -> None:
    if count > MAX_MEMBERS or size > MAX_UNPACKED_BYTES:
        raise MedrelError(
            f"{archive} is past the limit for archives, {MAX_MEMBERS:,} files and "
            f"{MAX_UNPACKED_BYTES:,} bytes unpacked. Unpack it yourself and name the folder."
        )


def _not_a_file(archive: Path, name: str) -> MedrelError:
    return MedrelError(f"{archive}: the member {name!r} is a link or a device, not a file.")
