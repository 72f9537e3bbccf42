"""Publication bias analysis: arrays and pandas columns in, frozen results out."""

import lazy_loader

__version__ = "0.2.0"

# The names are in __init__.pyi, where editors see them. Each loads on first use, so a command starts fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
