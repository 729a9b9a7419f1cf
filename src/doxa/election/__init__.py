"""Elections driven by information and fake news, after Brody and after Brody and Meier.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that the closed forms do not
wait for the compiled filters.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
