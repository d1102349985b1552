"""`wmlr flower`: one fit across organisations, over a route of its own or over Flower.

The interface is the command, `fit` and `covariates` for the analyst, and `app` for Flower's own
runtime. The other modules are private.
"""

import os

from wmlr.flower._analyst import covariates, fit

__all__ = ["covariates", "fit"]

# Flower reads these when it is imported. A site talks to its coordinator and to no one else.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"
