import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from itemtune_trainer.ranking.kernels.matmul import build_panel, multiply_panel
from itemtune_trainer.ranking.kernels.score_bounds import BoundProjector


def build_low_rank_vectors(width, rank, noise_scale, seed=0):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(128, rank)) @ rng.normal(size=(rank, width))
    return (vectors + noise_scale * rng.normal(size=vectors.shape)).astype(np.float32)


def compute_products_and_bounds(vectors, axis_count):
    projections = BoundProjector(vectors, axis_count).project_vectors(vectors)
    products = multiply_panel(vectors, build_panel(vectors))
    return products, multiply_panel(projections, build_panel(projections))


@given(
    width=st.sampled_from([1, 9, 50, 512, 4096]),
    rank=st.sampled_from([0, 1, 3, 100]),
    noise_scale=st.sampled_from([0, 1e-7, 1e-5, 1e-3, 1]),
    scale=st.sampled_from([1, 1e-30, 1e-22, 1e-19, 1e14]),
    axis_count=st.sampled_from([0, 1, 6, 64]),
    seed=st.integers(0, 100),
)
def test_bounds_hold_in_float32_for_any_vectors(width, rank, noise_scale, scale, axis_count, seed):
    vectors = build_low_rank_vectors(width, rank, noise_scale, seed) * np.float32(scale)
    products, bounds = compute_products_and_bounds(vectors, axis_count)
    assert (bounds >= products).all()


def test_bounds_are_tight_if_the_axes_span_the_vectors():
    products, bounds = compute_products_and_bounds(build_low_rank_vectors(100, 8, 0.1), 12)
    assert (bounds - products).max() < 0.01 * products.max()
