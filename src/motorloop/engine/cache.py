"""The folder in which machine code is kept. If it is damaged or read-only, only time is lost."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from motorloop.files import replacing

MAX_CACHED_KERNELS = 500
_CHECKSUM_BYTES = 32


def digest(*values: object) -> str:
    """A short hash of the values' reprs."""
    return hashlib.blake2b(repr(values).encode(), digest_size=16).hexdigest()


def cache_folder() -> Path:
    """Where compiled kernels are kept. Deleting it costs only the time to compile them again."""
    return Path(os.environ.get("MOTORLOOP_CACHE") or platformdirs.user_cache_dir("motorloop"))


def read_kernel(key: str) -> bytes | None:
    """What was kept under a key, or None if it is missing or damaged."""
    path = cache_folder() / f"{key}.kernel"
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # what is in use is kept longest
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


def keep_kernel(key: str, content: bytes) -> None:
    """Keep a kernel if the folder allows it, and remove those that were used longest ago."""
    with suppress(OSError):
        with replacing(cache_folder() / f"{key}.kernel") as draft:
            draft.write_bytes(hashlib.sha256(content).digest() + content)
        kernels = list(cache_folder().glob("*.kernel"))
        if len(kernels) > MAX_CACHED_KERNELS:
            for old in sorted(kernels, key=os.path.getmtime)[: -MAX_CACHED_KERNELS * 9 // 10]:
                old.unlink()
