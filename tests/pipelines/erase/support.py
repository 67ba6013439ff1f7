"""Searching a workspace, however its files are packed."""

import gzip
import zipfile

import pyarrow.parquet as pq


def unpacked(path):
    yield path.read_bytes()
    if path.suffix == ".parquet":
        yield repr(pq.read_table(path).to_pydict()).encode()
    elif path.suffix == ".gz":
        yield gzip.decompress(path.read_bytes())
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            yield from map(archive.read, archive.namelist())


def files_naming(root, *words):
    return sorted(
        str(path.relative_to(root))
        for path in root.rglob("*")
        if path.is_file()
        for content in [path.name.encode() + b"".join(unpacked(path))]
        if any(word.encode() in content for word in words)
    )
