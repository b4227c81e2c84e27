"""Run the Stan program inside Python, with the interpreter stanli. It needs no compiler."""

from contextlib import suppress
from functools import cache, cached_property

import numpy as np
import stanli
from scipy.optimize import minimize

from itclab.errors import FitError, ToolError
from itclab.mlnmr.engines.base import Engine, NutsSettings, as_json
from itclab.mlnmr.engines.forward import log_densities
from itclab.resources import stan_folder

IMPOSSIBLE = 1e100  # stands for an infinite depth, from which a line search could not step back
MANY = 1000  # draws, which repay building the program again without its gradient


@cache
def _translated() -> str:
    source = stan_folder() / "mlnmr.stan"
    try:
        return stanli.stan_to_mir(source.read_text(encoding="utf-8"), [source.parent])
    except RuntimeError as error:
        raise ToolError(f"The Stan program could not be read.\n{error}") from error


class Embedded(Engine):
    """The analyst's engine. Patients' rows never leave the process."""

    name = "embedded"

    @cached_property
    def _model(self) -> stanli.Model:
        mir = _translated()
        try:
            return stanli.Model(mir=mir, data=as_json(self.data).decode())
        except RuntimeError as error:
            raise ToolError(f"The Stan program refused its data.\n{error}") from error

    def gradients(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the log density at each point, and its gradient there."""
        evaluate = self._model.log_prob_grad
        densities, gradients = np.full(len(points), -np.inf), np.full(points.shape, np.nan)
        for i, point in enumerate(np.ascontiguousarray(points)):
            with suppress(RuntimeError):  # that the point is impossible
                densities[i], gradients[i] = evaluate(point)
        return densities, gradients

    def _density(self, draws: np.ndarray) -> np.ndarray:
        if len(draws) < MANY:
            return super()._density(draws)
        return log_densities(_translated(), as_json(self.data), draws)

    def mode(self) -> np.ndarray:
        """Return the point of highest density that L-BFGS finds from zero."""

        def depth(point: np.ndarray) -> tuple[float, np.ndarray]:
            (density,), (gradient,) = self.gradients(point[None])
            return (
                (-density, -gradient)
                if np.isfinite(density + gradient.sum())
                else (IMPOSSIBLE, 0 * point)
            )

        # stanli's own search gives nothing unless it converges, which it cannot if it starts there.
        found = minimize(
            depth, np.zeros(self.size), jac=True, method="L-BFGS-B", options={"ftol": 1e-12}
        )
        if found.fun == IMPOSSIBLE:
            raise FitError("Stan gave up: the density is not finite where the search starts")
        return found.x

    def nuts(self, settings: NutsSettings) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return points as chains by transitions, and Stan's own columns."""
        model = self._model
        try:
            run = model.sample(
                chains=settings.chains,
                parallel_chains=settings.cores,
                seed=settings.seed,
                warmup=settings.warmup,
                samples=settings.transitions,
                delta=settings.target_acceptance,
                max_depth=settings.max_depth,
                init_radius=1.0,
                refresh=0,
            )
        except RuntimeError as error:
            raise FitError(f"Stan gave up: {error}") from error
        names = "divergent__", "treedepth__", "energy__", "n_leapfrog__"
        z = run["z"].reshape(settings.chains, -1, self.size)
        return z, {name: run[name].reshape(z.shape[:2]) for name in names}
