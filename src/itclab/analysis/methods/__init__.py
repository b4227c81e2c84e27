"""The methods that an analysis or a simulation can ask for by name."""

from itclab.analysis.methods.adjusted import Maic, Stc
from itclab.analysis.methods.base import Method
from itclab.analysis.methods.bayesian import Mlnmr, Nma
from itclab.analysis.methods.unadjusted import Bucher, ContrastNma

# Those that can tell soonest whether they will give an estimate come first.
METHODS: dict[str, Method] = {
    method.name: method for method in (Nma(), Mlnmr(), Bucher(), ContrastNma(), Maic(), Stc())
}
