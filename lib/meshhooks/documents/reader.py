"""From a file's bytes to its documents, whatever the encoding and the format."""

import json
import os
import re
import sys
from typing import BinaryIO

from meshhooks.documents.model import MAX_BYTES, BrokenError, Document
from meshhooks.errors import InputError

_CHUNK = 2**20
# What `kubectl cluster-info dump` puts between its lists.
_LOGS = r"==== START (logs for container .+) ====\n(?s:.*?)==== END \1 ===="
_UNDECODED = "[\udc80-\udcff]"


def read(path: str) -> bytes:
    """`-` is standard input."""
    try:
        if path == "-":
            return _read_bounded(sys.stdin.buffer, path)
        with open(path, "rb") as file:
            return _read_bounded(file, path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def parse(data: bytes, name: str, *, unique_keys: bool = False) -> list[Document]:
    """Every document that is not empty.

    A repeated key takes its last value, as it does for kubectl.
    """
    try:
        documents = _documents(decode(data), unique_keys)
    except BrokenError as error:
        raise InputError(f"{'standard input' if name == '-' else name}: {error}") from None
    return [document for document in documents if document.value is not None]


def decode(data: bytes) -> str:
    """Give a file's text with plain line ends, and with no logs, which may hold any bytes."""
    try:
        text = data.decode(json.detect_encoding(data), "surrogateescape")
    except UnicodeDecodeError as error:
        raise BrokenError(1, f"this is not {error.encoding} text; save it as UTF-8") from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = re.sub(_LOGS, lambda block: "\n" * block[0].count("\n"), text)
    if not text.isascii() and (byte := re.search(_UNDECODED, text)):
        line = text.count("\n", 0, byte.start()) + 1
        raise BrokenError(line, "this is not UTF-8 text; save the file as UTF-8")
    # Files joined by `cat` keep a byte order mark at the start of each part.
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n").rstrip("\x1a")


def _documents(text: str, unique_keys: bool) -> list[Document]:
    from meshhooks.documents import json_values  # most runs only read their settings' bytes

    as_json = None
    if json_values.opens(text):
        try:
            return json_values.parse(text, unique_keys)
        except json_values.NotJsonError as error:
            as_json = error  # it may be YAML's flow style
    from meshhooks.documents import yaml_values

    try:
        return yaml_values.parse(text, unique_keys)
    except BrokenError as as_yaml:
        # The reader that got further had the right format.
        quoted = as_json and text.lstrip("[{ \t\n").startswith('"')
        raise as_json if as_json and (quoted or as_json.line > as_yaml.line) else as_yaml from None


def _read_bounded(file: BinaryIO, name: str) -> bytes:
    chunks: list[bytes] = []
    size = os.fstat(file.fileno()).st_size
    while size <= MAX_BYTES and (chunk := file.read(_CHUNK)):
        if not chunks and b"\0" * 4 in chunk:
            raise InputError(f"{name}: line 1: this is a binary file, not JSON or YAML")
        chunks.append(chunk)
        size = max(size, len(chunks) * _CHUNK)
    if size > MAX_BYTES:
        raise InputError(
            f"{name}: line 1: larger than {MAX_BYTES // 2**30} GiB; split it by namespace"
        )
    return b"".join(chunks)
