"""Forecasts of real elections from real poll tables, and backtests that score them.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that reading a table does not
import the model.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
