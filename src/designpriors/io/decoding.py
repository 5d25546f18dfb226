"""Convert the bytes of a text file, which may be compressed, to UTF-8 with LF line endings."""

import codecs
import gzip
import zlib
from pathlib import Path

lazy from bs4 import UnicodeDammit

from designpriors.errors import InputError
from designpriors.io import limits

DEFAULT_LEGACY_ENCODING = "cp1252"


def read_as_utf8(path: Path, encoding: str | None, legacy_encoding: str | None) -> tuple[bytes, list[str]]:
    """Return the file's text as UTF-8 without a byte-order mark, and any note on its encoding.

    Without an `encoding`, the file is UTF-16 if its byte-order mark says so, or else UTF-8, or else `legacy_encoding`.
    """
    content = _read_bytes(path)
    if content in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE):
        raise InputError("The file is empty.")
    if encoding:
        candidates = [encoding]
        codec_name = normalize_encoding(encoding)
        text = _decode_strictly(content, codec_name)
    else:
        candidates = ["utf-8", legacy_encoding or DEFAULT_LEGACY_ENCODING]
        text, codec_name = _detect_and_decode(content, list(map(normalize_encoding, candidates)))
    # UTF-16 without a byte-order mark is also valid UTF-8, with a NUL next to each letter of the header.
    if text is None or "\0" in text[:4]:
        raise InputError(f"The file is not {' or '.join(candidates)} text. Save it as UTF-8, or set `encoding`.")

    if codec_name != "utf-8":
        content = text.encode()
    content = content.removeprefix(codecs.BOM_UTF8)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if encoding or codec_name.startswith("utf"):
        return content, []
    return content, [f"The file is not UTF-8, and was read as {codec_name}. If its text looks wrong, set `encoding`."]


def normalize_encoding(encoding: str) -> str:
    """Return the codec's canonical name."""
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"`encoding` is {encoding!r}, which is not known. Try utf-8, cp1252 or utf-16.") from None


def _read_bytes(path: Path) -> bytes:
    """Return the file's content. Decompression stops as soon as the content exceeds the size limit."""
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as file:
            content = file.read(limits.MAX_FILE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"The file is not readable gzip ({error}). Compress it again.") from None
    limits.check_file_size(len(content))
    return content


def _decode_strictly(content: bytes, codec_name: str) -> str | None:
    """Return the text, or None if `content` is invalid under the codec."""
    try:
        return content.decode(codec_name)
    except UnicodeError, LookupError:  # LookupError: the codec is not a text encoding.
        return None


def _detect_and_decode(content: bytes, codec_names: list[str]) -> tuple[str | None, str]:
    """Return the text and its codec. The text is None unless a Unicode codec or one of `codec_names` decodes it."""
    decoded = UnicodeDammit(content, user_encodings=codec_names)
    codec_name = normalize_encoding(decoded.original_encoding or "utf-8")
    if decoded.contains_replacement_characters or not (codec_name in codec_names or codec_name.startswith("utf")):
        return None, codec_name
    return decoded.unicode_markup or "", codec_name
