"""Bayesian opinion dynamics under partisans and disinformation.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that `import doxa` and
`doxa --help` stay instant.
"""

import lazy_loader

from doxa.core import compile_cache

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

compile_cache.ensure_cache_directory()
