"""Topic models for text in several languages, trained on Dask.

The names in ``__init__.pyi`` are the public interface. They load on first use, so that importing
the package costs nothing.
"""

import lazy_loader

__version__ = "3.0.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
