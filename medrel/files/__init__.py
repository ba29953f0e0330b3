"""Files on disk: listing them, writing them whole and private, and naming them after notes."""

from medrel.files.paths import (
    StrPath,
    check_not_source,
    is_hidden,
    note_id_of,
    public_name,
    safe_file_name,
    visible_files,
)
from medrel.files.private import create_file, private_folder, scratch_folder
from medrel.files.versions import check_format_version
from medrel.files.writing import (
    atomic_file,
    atomic_folder,
    check_folder_free,
    merge_folder,
    replace_folder,
)

__all__ = [
    "StrPath",
    "atomic_file",
    "atomic_folder",
    "check_folder_free",
    "check_format_version",
    "check_not_source",
    "create_file",
    "is_hidden",
    "merge_folder",
    "note_id_of",
    "private_folder",
    "public_name",
    "replace_folder",
    "safe_file_name",
    "scratch_folder",
    "visible_files",
]
