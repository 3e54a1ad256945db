import numpy as np

from itemtune_trainer.models.export.float_text import format_rows


def test_values_are_formatted_exactly_as_by_python():
    rng = np.random.default_rng(0)
    powers = np.float32(10.0 ** np.arange(-6, 12))
    parts = [
        rng.integers(2**32, size=50_000, dtype=np.uint32).view(np.float32),
        rng.normal(size=50_000) * 10.0 ** rng.integers(-5, 10, 50_000),
        np.arange(20_000) / 1024,  # trailing zeros, and ties in the tenth digit
        powers,
        np.nextafter(powers, np.float32(0)),
        np.nextafter(powers, np.float32(np.inf)),
        [0, np.inf, np.nan],
    ]
    values = np.concatenate(parts, dtype=np.float32)
    matrix = np.stack([values, -values], axis=1)
    assert format_rows(matrix) == [b" %.9g %.9g" % tuple(row) for row in matrix.tolist()]
