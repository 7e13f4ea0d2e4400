"""The log of a server or worker."""

import logging

logger = logging.getLogger("clearcrew.service")
