"""Barron's likelihood, with its shape and scale learned."""

import pickle

import jax
import jax.numpy as jnp
import mpmath as mp
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import genhuber as gh
from genhuber.jax import adaptive_loss
from genhuber.torch import AdaptiveLoss

NEAR_ENDS = np.geomspace(1e-6, 0.1, 11)
ALPHAS = np.concatenate([NEAR_ENDS, np.linspace(0.15, 1.85, 35), 2 - NEAR_ENDS])
compiled = jax.jit(adaptive_loss)
differentiated = jax.jit(jax.vmap(jax.value_and_grad(adaptive_loss, (0, 1, 2, 3))))


def with_gradients(*operands):
    """At one length, so that each type is compiled once."""
    found = differentiated(*(np.resize(each, 20) for each in operands))
    return jax.tree.map(lambda each: np.asarray(each)[: len(operands[0])], found)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_density_integrates_to_1(dtype):
    logs, step = np.linspace(-25, 25, 501, retstep=True)
    r = np.exp(logs)
    residuals = np.tile(r.astype(dtype), (len(ALPHAS), 1))
    losses = np.asarray(compiled(residuals, 0.0, ALPHAS[:, None].astype(dtype), 3.0), float)
    assert_allclose(2 * step * np.exp(-losses) @ r, 1, atol=3e-6, rtol=0)


def test_three_shapes_have_their_known_densities():
    r = np.linspace(-9, 9, len(ALPHAS))
    known = {
        0.0: -stats.cauchy.logpdf(r, scale=3 * np.sqrt(2)),
        1.0: np.hypot(r / 3, 1) + np.log(6 * special.k1(1)),
        2.0: -stats.norm.logpdf(r, scale=3),
    }
    for alpha, wanted in known.items():
        assert_allclose(compiled(r, 0.0, np.full_like(r, alpha), 3.0), wanted, atol=2e-6, rtol=0)


def exact_rho(r, alpha, scale):
    return (2 - alpha) / alpha * (((r / scale) ** 2 / (2 - alpha) + 1) ** (alpha / 2) - 1)


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 2e-4), (np.float64, 1e-10)])
def test_the_loss_and_its_gradients_match_mpmath(dtype, rtol):
    grid = np.meshgrid([0, 0.3, -2, 50, 1e15], [1e-5, 0.5, 1.3, 1.999], [0.02])
    r, alpha, scale = (each.ravel().astype(dtype) for each in grid)
    # The part at r = 0 is the normalizer, which the tests beside this one check.
    (found, partials), (base, base_partials) = (
        with_gradients(each, 0 * r, alpha, scale) for each in (r, 0 * r)
    )
    changes = np.subtract([found, *partials], [base, *base_partials])
    with mp.workdps(60):
        for change, *point in zip(changes.T, r, alpha, scale, strict=True):
            point = [mp.mpf(float(each)) for each in point]
            by_r, by_alpha, by_scale = (mp.diff(exact_rho, point, n) for n in np.eye(3, dtype=int))
            wanted = [exact_rho(*point), by_r, -by_r, by_alpha, by_scale]
            assert_allclose(change, np.array(wanted, float), rtol=rtol, atol=1e-30)


def test_the_normalizer_has_the_derivative_of_its_integral():
    def log_partition(alpha):
        return np.log(integrate.quad(lambda r: np.exp(-exact_rho(r, alpha, 1)), 0, np.inf)[0])

    alphas, ones = np.array([0.05, 0.5, 1.5, 1.99]), np.ones(4)
    wanted = [(log_partition(each + 1e-4) - log_partition(each - 1e-4)) / 2e-4 for each in alphas]
    partials = with_gradients(ones, ones, alphas, 4 * ones)[1]
    assert_allclose(partials[2], wanted, atol=1e-4)
    assert_allclose(partials[3], 0.25)


def test_the_second_derivative_at_0_is_one_over_the_squared_scale():
    assert_allclose(jax.jit(jax.hessian(adaptive_loss))(0.0, 0.0, 0.7, 0.5), 4)


def test_gradients_stay_finite_at_both_ends_and_far_out():
    r, alpha = np.float32([[0, 5, 1e38, 0, 5, 1e30], [0, 0, 0, 2, 2, 1]])
    assert np.isfinite(jax.tree.leaves(with_gradients(r, 0 * r, alpha, np.ones_like(r)))).all()


def test_each_column_learns_the_shape_and_scale_of_its_noise():
    generator = np.random.default_rng(0)
    noise = np.stack([generator.normal(0, 3, 20_000), generator.standard_cauchy(20_000)], axis=1)
    residuals, criterion = torch.tensor(noise, dtype=torch.float32), AdaptiveLoss(2)
    optimizer = torch.optim.LBFGS(criterion.parameters(), line_search_fn="strong_wolfe")

    def evaluate():
        optimizer.zero_grad()
        (mean := criterion(residuals, 0.0)).backward()
        return mean.detach()

    optimizer.step(evaluate)
    assert criterion.alpha[0] > 1.7
    assert criterion.alpha[1] < 0.5
    assert_allclose(criterion.scale[0].item(), 3, rtol=0.1)


def test_the_module_is_the_mean_and_compiles():
    criterion, x = AdaptiveLoss(3, alpha=0.5, scale=2.0), torch.linspace(-9, 9, 6).view(2, 3)
    log_partition = mp.log(2 * mp.quad(lambda r: mp.exp(-exact_rho(r, 0.5, 1)), [0, 5, mp.inf]))
    wanted = gh.Barron(0.5, 2.0)(0.0, x.numpy()) + np.log(2) + float(log_partition)
    results = criterion(x, 0.0), torch.compile(criterion, fullgraph=True, backend="eager")(x, 0.0)
    assert_allclose([each.item() for each in results], wanted, atol=2e-6)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, criterion.parameters()) for each in results)
    )


@pytest.mark.parametrize("latent", [-200.0, 200.0])
def test_alpha_stays_inside_its_range_however_far_it_is_driven(latent):
    criterion = AdaptiveLoss().half()
    torch.nn.init.constant_(criterion.latent_alpha, latent)
    found = criterion(torch.tensor([0.0, 3.0], dtype=torch.half), 0.0)
    assert 0 < criterion.alpha.item() < 2
    assert found.dtype == torch.half
    assert all(each.isfinite() for each in torch.autograd.grad(found, criterion.parameters()))


def test_the_module_pickles_under_its_public_name():
    stored = pickle.dumps(AdaptiveLoss(2, alpha=0.25, scale=30.0))
    loaded = pickle.loads(stored)
    assert b"genhuber._" not in stored
    assert_allclose([loaded.alpha.tolist(), loaded.scale.tolist()], [[0.25] * 2, [30] * 2], 1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: AdaptiveLoss(0), "dims must be at least 1"),
        (lambda: AdaptiveLoss(alpha=2), "alpha must be above 0 and below 2"),
        (lambda: AdaptiveLoss(scale=0), "scale must be positive"),
        (lambda: AdaptiveLoss(2)(torch.ones(2, 4), 0.0), "last dimension of 2"),
        (lambda: AdaptiveLoss()(torch.ones(2, 1), torch.ones(2)), "equal shapes"),
        (lambda: adaptive_loss(jnp.ones((2, 1)), jnp.ones(2), 1, 1), "equal shapes"),
        (lambda: adaptive_loss(jnp.ones((2, 1)), 0, jnp.ones(2), 1), "alpha must broadcast"),
        (lambda: adaptive_loss(1.0, 0.0, 2.5, 1), "alpha must be from 0 to 2"),
        (lambda: adaptive_loss(1.0, 0.0, 1, -1), "scale must be positive"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_array_out_of_range_gives_nan():
    alpha, scale = np.array([[-0.1, 2.1, 1, 1], [1, 1, 0, np.inf]])
    assert np.isnan(with_gradients(np.ones(4), np.zeros(4), alpha, scale)[0]).all()
