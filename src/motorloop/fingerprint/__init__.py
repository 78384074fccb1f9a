"""The key under which a sweep's points and a fit's preparation are kept."""

from motorloop.fingerprint.caches import with_empty_caches
from motorloop.fingerprint.origins import file_digest, is_input, release
from motorloop.fingerprint.values import Fingerprint

__all__ = ["Fingerprint", "file_digest", "is_input", "release", "with_empty_caches"]
