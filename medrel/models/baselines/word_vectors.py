"""Reading word2vec files."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from medrel.errors import MedrelError

WordVectors = dict[str, NDArray[np.float32]]


def read_word_vectors(path: Path) -> WordVectors:
    """Vectors by lower-cased word, from the binary format (`.bin`) or the text format."""
    vectors: WordVectors = {}
    read = 0
    with path.open("rb") as file:
        try:
            count, size = map(int, file.readline(100).removeprefix(b"\xef\xbb\xbf").split())
            entries = _binary_entries if path.suffix == ".bin" else _text_entries
            for spelling, vector in entries(file, size):
                word = spelling.decode(errors="replace")
                if word.islower() or word.lower() not in vectors:
                    vectors[word.lower()] = vector.reshape(size)
                read += 1
        except ValueError:
            raise MedrelError(
                f"{path} is not a word2vec file (read {read} vectors). It must start with the "
                "number of words and their size; a binary file's name must end in .bin."
            ) from None
    if read != count or not read:
        raise MedrelError(f"{path} announces {count} vectors, but holds {read}")
    return vectors


def _text_entries(file: BinaryIO, size: int) -> Iterator[tuple[bytes, NDArray[np.float32]]]:
    for line in filter(bytes.strip, file):
        word, *numbers = line.strip().rsplit(maxsplit=size)
        yield word, np.array(numbers, dtype=np.float32)


def _binary_entries(file: BinaryIO, size: int) -> Iterator[tuple[bytes, NDArray[np.float32]]]:
    while word := b"".join(iter(lambda: file.read(1).strip(b" "), b"")).strip():
        yield word, np.frombuffer(file.read(4 * size), dtype="<f4")
