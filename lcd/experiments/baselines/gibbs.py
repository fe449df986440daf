"""The Gibbs sampler for a Bayesian pyramid of two latent layers (Gu and Dunson 2023).

A deep class z causes K binary latents α, which cause the columns y::

    P(z = b) = τ_b        P(α_k = 1 | z = b) = η_kb
    P(y_j = c | α)  ∝  exp(β_j0c + Σ_k g_jk β_jkc α_k),   with β = 0 for the first category

The binary matrix G says which latent is a parent of which column. Rows with the same α have
the same probabilities, so every step but one needs only the counts N[j, c, α]. In the shapes,
m is the number of columns, d the most categories of any, and K the number of latents.
"""

from itertools import product

import numpy as np
from scipy.special import expit, gammaln, logit

from lcd.data import Table

INTERCEPT_VARIANCE = 10.0
PSEUDO_VARIANCE = 0.07  # of a coefficient while its edge is absent
SPIKE_VARIANCE = 0.1  # of the coefficients of a latent that is not needed
SLAB_SHAPE = SLAB_SCALE = 2.0  # the inverse gamma prior on the variance of one that is


def polya_gamma(b: np.ndarray, c: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw PG(b, c), an infinite sum of gammas: four terms, and the mean of the rest."""
    c = np.maximum(np.abs(c), 1e-6)
    weights = 1 / (2 * np.pi**2 * (np.arange(4) + 0.5) ** 2 + c[..., None] ** 2 / 2)
    drawn = (weights * rng.standard_gamma(b[..., None], weights.shape)).sum(axis=-1)
    return drawn + b * (np.tanh(c / 2) / (2 * c) - weights.sum(axis=-1))


class Chain:
    """One Markov chain, started at the matrix `g`, which has a row for each column."""

    def __init__(self, table: Table, g: np.ndarray, n_deep: int, rng: np.random.Generator):
        m, k = g.shape
        d = max(table.sizes)
        self.rng = rng
        # Which categories exist: (m, d).
        self.real = np.arange(d) < np.array(table.sizes)[:, None]
        self.alpha = np.fliplr(list(product([0, 1], repeat=k)))  # (2^K, K): every pattern
        # Coding α as ±1/2 keeps the intercept still when an edge comes or goes.
        self.design = np.insert(self.alpha - 0.5, 0, 1, axis=1)  # (2^K, 1 + K)
        self.g = np.insert(g, 0, True, axis=1)  # (m, 1 + K): the intercept comes first
        self.beta = rng.normal(size=(m, d, k + 1)) * self.real[..., None]
        self.beta[:, 0] = 0
        self.tau = np.full(n_deep, 1 / n_deep)
        self.eta = rng.uniform(0.2, 0.8, (k, n_deep))
        self.density = 0.5  # the prior chance of an edge
        self.variance = np.ones((d, k))  # the prior variance of a coefficient on an edge
        self.active = np.ones(k, dtype=bool)
        self.sticks = np.full(k, 1 / k)
        self.use(table)

    def use(self, table: Table) -> None:
        """Go on with these rows."""
        one_hot = np.eye(self.real.shape[1], dtype=np.float32)[table.codes]
        self.indicators = one_hot.reshape(len(one_hot), -1).T.copy()  # (m d, distinct rows)
        self.counts = table.counts
        self.rows = np.repeat(np.arange(len(one_hot)), table.counts)  # one for each person

    def point_along(self, scores: np.ndarray) -> None:
        """Restart with each parent adding scores[j, c] to the logit of column j, category c."""
        self.beta[...] = 0
        self.beta[..., 1:] = ((scores - scores[:, :1]) * self.real)[..., None]
        self.eta[:] = np.linspace(0.25, 0.75, len(self.tau))

    def sweep(self, *, hold_graph: bool = False) -> float:
        """Draw every unknown once, given the others. Return the log-likelihood before that."""
        n, log_likelihood = self._draw_alpha()
        for _ in range(5):  # this layer moves slowly, and costs little
            self._draw_deep_layer(n[0].sum(axis=0))
        self._draw_beta(n)
        if not hold_graph:
            self._draw_g(n)
            self._draw_shrinkage()
        return log_likelihood

    def _logits(self, g: np.ndarray) -> np.ndarray:
        """β_j0c + Σ_k g_jk β_jkc α_k, with axes (j, c, α)."""
        return np.where(self.real[..., None], (self.beta * g[:, None]) @ self.design.T, -50.0)

    def _log_p(self, g: np.ndarray) -> np.ndarray:
        """log P(y_j = c | α), with axes (j, c, α)."""
        logits = self._logits(g)
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))

    def _deep_joint(self) -> np.ndarray:
        """P(α, z)."""
        on = self.alpha[..., None]
        return np.where(on, self.eta, 1 - self.eta).prod(axis=1) * self.tau

    def _draw_alpha(self) -> tuple[np.ndarray, float]:
        """Draw each row's α, with z summed out. Return N[j, c, α] and the log-likelihood."""
        n_patterns = len(self.alpha)
        log_p = self._log_p(self.g)
        log_p[0] += np.log(self._deep_joint().sum(axis=1))  # every row answers column 0 once
        joint = log_p.reshape(-1, n_patterns).T.astype(np.float32) @ self.indicators
        top = joint.max(axis=0)
        cumulative = np.exp(joint - top)  # (2^K, distinct rows)
        for a in range(1, n_patterns):  # cumsum is slower down so short an axis
            cumulative[a] += cumulative[a - 1]
        log_likelihood = self.counts @ (top + np.log(cumulative[-1]))

        # A person's pattern is the number of cumulative probabilities that their draw passes.
        cumulative = np.repeat(cumulative, self.counts, axis=1)
        draws = self.rng.random(len(self.rows), dtype=np.float32) * cumulative[-1]
        patterns = (cumulative[:-1] < draws).sum(axis=0, dtype=np.int16)
        tally = np.bincount(self.rows * n_patterns + patterns, minlength=joint.size)
        n = self.indicators @ tally.reshape(-1, n_patterns).astype(np.float32)
        return n.reshape(log_p.shape).astype(float), log_likelihood

    def _draw_deep_layer(self, n: np.ndarray) -> None:
        """Share each pattern's people among the deep classes, and draw η and τ from that."""
        joint = self._deep_joint()
        z = self.rng.multinomial(n.astype(np.int64), joint / joint.sum(axis=1, keepdims=True))
        self.eta = self.rng.beta(1 + self.alpha.T @ z, 1 + (1 - self.alpha).T @ z)
        self.tau = self.rng.dirichlet(1 + z.sum(axis=0))

    def _draw_beta(self, n: np.ndarray) -> None:
        """Given Pólya-gamma variables, one category's coefficients are jointly normal."""
        x = self.design * self.g[:, None]  # (m, 2^K, 1 + K)
        trials = n.sum(axis=1)  # (m, 2^K)
        for c in range(1, self.real.shape[1]):
            # Category c against the rest is a logistic regression, with the rest as an offset.
            logits = self._logits(self.g)
            rest = np.log(np.exp(np.delete(logits, c, axis=1)).sum(axis=1))
            omega = polya_gamma(trials, logits[:, c] - rest, self.rng)

            # β ~ N(Q⁻¹ b, Q⁻¹), with Q = X'ΩX + prior precision and b = X'(κ + Ω offset).
            prior = np.where(self.g, [INTERCEPT_VARIANCE, *self.variance[c]], PSEUDO_VARIANCE)
            precision = x.mT @ (x * omega[..., None]) + np.eye(x.shape[2]) / prior[:, None]
            b = x.mT @ (n[:, c] - trials / 2 + omega * rest)[..., None]
            noise = np.linalg.cholesky(precision) @ self.rng.normal(size=b.shape)
            self.beta[:, c] = np.linalg.solve(precision, b + noise)[..., 0]
            self.beta[~self.real] = 0

    def _draw_g(self, n: np.ndarray) -> None:
        """Draw one latent's edges at a time, and then the prior chance of an edge."""
        # The log odds of an edge, from its coefficients' two priors alone: (m, K).
        variance = self.variance[1:]
        ratio = self.beta[:, 1:, 1:] ** 2 * (1 / PSEUDO_VARIANCE - 1 / variance)
        ratio += np.log(PSEUDO_VARIANCE / variance)
        prior_odds = (ratio * self.real[:, 1:, None]).sum(axis=1) / 2 + logit(self.density)
        for k, odds in enumerate(prior_odds.T, start=1):
            flipped = self.g.copy()
            flipped[:, k] ^= True
            gain = np.sum(n * (self._log_p(flipped) - self._log_p(self.g)), axis=(1, 2))
            gain += np.where(flipped[:, k], odds, -odds)
            self.g[:, k] ^= self.rng.random(len(gain)) < expit(gain)
        edges = self.g[:, 1:]
        self.density = self.rng.beta(1 + edges.sum(), 1 + (~edges).sum())

    def _draw_shrinkage(self) -> None:
        """The cumulative shrinkage process: later latents are ever more likely to be idle."""
        k = len(self.active)
        used = self.g[:, None, 1:] & self.real[:, 1:, None]
        size = used.sum(axis=0)  # (d - 1, K): how many coefficients share each variance
        squares = (used * self.beta[:, 1:, 1:] ** 2).sum(axis=0)
        shape = SLAB_SHAPE + size / 2
        scale = SLAB_SCALE + squares / 2

        # The coefficients' log density if their latent is idle, and if it is active.
        spike = -(size * np.log(SPIKE_VARIANCE) + squares / SPIKE_VARIANCE) / 2
        slab = gammaln(shape) - gammaln(SLAB_SHAPE) + SLAB_SHAPE * np.log(SLAB_SCALE)
        slab -= shape * np.log(scale)

        # Latent i picks one of k + 1 sticks, and is idle if that is among the first i + 1.
        weights = np.append(self.sticks, 1) * np.cumprod([1, *(1 - self.sticks)])
        idle = np.tri(k, k + 1, dtype=bool)
        fit = np.where(idle, spike.sum(axis=0)[:, None], slab.sum(axis=0)[:, None])
        picks = (fit + np.log(weights) + self.rng.gumbel(size=idle.shape)).argmax(axis=1)
        self.active = picks > np.arange(k)
        taken = np.bincount(picks, minlength=k + 1)[:k]
        self.sticks = self.rng.beta(1 + taken, 2 * k - taken.cumsum())
        self.variance[1:] = np.where(self.active, scale / self.rng.gamma(shape), SPIKE_VARIANCE)
