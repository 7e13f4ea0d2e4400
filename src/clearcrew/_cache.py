"""The folder for what can be fetched or worked out again."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """Where models, embeddings and prices are kept between runs."""
    if chosen := os.environ.get("CLEARCREW_CACHE"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("clearcrew", appauthor=False, opinion=False)
