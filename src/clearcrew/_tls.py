"""Which certificate authorities to trust."""

from __future__ import annotations

import sys
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import ssl


@cache  # connections are pooled by context, and one is slow to make
def ssl_context(bundle: str | None = None) -> ssl.SSLContext:
    """A context that trusts the system's own store, and the PEM file `bundle`.

    Python's default has no roots at all in python.org's builds for macOS. On Linux it is the system's store,
    which truststore would read again for each connection.
    """
    import ssl

    if sys.platform in ("darwin", "win32"):
        import truststore

        context: ssl.SSLContext = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        context = ssl.create_default_context()
    if bundle:
        context.load_verify_locations(bundle)
    return context
