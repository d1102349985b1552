"""EM for a mixture of normal or Poisson regressions, compiled as one loop by JAX.

It stops as flexmix does, at a relative gain of 1e-6.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

jax.config.update("jax_enable_x64", True)


def solve_weighted(x: Array, weights: Array, loadings: Array) -> Array:
    grams = jnp.stack([(x.T * each) @ x for each in weights])
    return jnp.linalg.solve(grams, (loadings @ x)[..., None])[..., 0]


def normal_step(x: Array, y: Array, posterior: Array, lines: Array) -> tuple[Array, Array]:
    lines = solve_weighted(x, posterior, posterior * y)
    squares = (y - lines @ x.T) ** 2
    variance = ((posterior * squares).sum(1) / posterior.sum(1))[:, None]
    return lines, -(squares / variance + jnp.log(2 * jnp.pi * variance)) / 2


def poisson_step(x: Array, y: Array, posterior: Array, lines: Array) -> tuple[Array, Array]:
    """One Newton step, where flexmix would fit each GLM in full."""
    mean = jnp.exp(lines @ x.T)
    lines += solve_weighted(x, posterior * mean, posterior * (y - mean))
    eta = lines @ x.T
    return lines, y * eta - jnp.exp(eta)


@partial(jax.jit, static_argnames="family")
def fit(x: Array, y: Array, posterior: Array, family: str) -> Array:
    """The log-likelihood reached from these posteriors. The first column of x is 1."""
    counts = family == "poisson"
    constant = -jax.scipy.special.gammaln(y + 1).sum() if counts else 0.0

    def iterate(state: tuple[Array, ...]) -> tuple[Array, ...]:
        iteration, _, value, posterior, lines = state
        lines, scores = (poisson_step if counts else normal_step)(x, y, posterior, lines)
        scores += jnp.log(posterior.mean(1))[:, None]
        total = jax.nn.logsumexp(scores, axis=0)
        return iteration + 1, value, total.sum() + constant, jnp.exp(scores - total), lines

    def gaining(state: tuple[Array, ...]) -> Array:
        iteration, last, value, *_ = state
        # A random start begins on a plateau, which would pass for convergence.
        return (iteration <= 10) | ((value - last > 1e-6 * jnp.abs(value)) & (iteration < 1000))

    lines = jnp.zeros((len(posterior), x.shape[1]))
    if counts:
        lines = lines.at[:, 0].set(jnp.log(y.mean()))
    return jax.lax.while_loop(gaining, iterate, (0, -jnp.inf, -jnp.inf, posterior, lines))[2]
