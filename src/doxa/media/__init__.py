"""Agents on a network of allies and opponents learn an outlet's bias, while partisans never budge.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that a verdict does not wait
for the engine.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
