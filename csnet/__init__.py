"""Simulate and plan compressed-sensing sensor networks.

The public names are those of `__init__.pyi`. They load on first use, so that the command line starts at once.
"""

import lazy_loader

from csnet.shadowing import shadowing

if _message := shadowing():
    raise SystemExit(f"csnet: {_message}")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
