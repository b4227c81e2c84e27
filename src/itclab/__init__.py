"""Population-adjusted indirect treatment comparisons.

The main names are here, and each is loaded on first use. ``__init__.pyi`` lists them.

Examples
--------
>>> import itclab
>>> problem = itclab.load("config/analyses/binary/analysis.yaml")
>>> itclab.bucher(problem.network).treatment.nunique()
4
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
