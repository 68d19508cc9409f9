"""The transcendental functions against the specification's bounds, over the whole range of f32."""

import math

import numpy as np
import pytest
from programs import one_op

ULP, TINY, HUGE = 2.0**-23, 2.0**-126, float(np.finfo(np.float32).max)
POSITIVE = np.concatenate([np.geomspace(TINY, HUGE, 40_000), np.linspace(0, 90, 200_001)[1:]])
X = np.concatenate([POSITIVE, -POSITIVE]).astype(np.float32)

# Each function with the error allowed at x, where its true value is y.
BOUNDS = {
    "exp": (np.exp, lambda x, y: (3 + 2 * abs(x)) * ULP * y),
    "log": (np.log, lambda x, y: np.maximum(5 * abs(y), 0.5) * ULP),
    "tanh": (np.tanh, lambda x, y: 12 * ULP * abs(y)),
    "erf": (np.vectorize(math.erf), lambda x, y: 5 * ULP * 2 ** np.floor(np.log2(abs(y)))),
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), lambda x, y: 2 * (1 + abs(x)) * ULP * y),
    # Far tighter than the specification asks, since position encodings take large arguments.
    "sin": (np.sin, lambda x, y: np.where(abs(x) < 1e6, 2 * ULP, 2)),
    "cos": (np.cos, lambda x, y: np.where(abs(x) < 1e6, 2 * ULP, 2)),
}


@pytest.mark.parametrize("name", BOUNDS)
def test_within_the_bound(model, name):
    function, bound = BOUNDS[name]
    x = X[X > 0] if name == "log" else X
    [[got]] = model(one_op(name, ["?xf32"], "?xf32")).results([x])
    with np.errstate(all="ignore"):
        want = function(x.astype(np.float64))
        close = abs(got - want) <= bound(x.astype(np.float64), want)
    overflows, underflows = (want > HUGE) & np.isposinf(got), (abs(want) < TINY) & (abs(got) < TINY)
    assert x[~(close | overflows | underflows)].tolist() == []


@pytest.mark.parametrize(
    ("name", "low", "start"), [("erf", -1, 4), ("tanh", -1, 9), ("sigmoid", 0, 89)]
)
def test_limits_are_reached_and_not_passed(model, name, low, start):
    """Or GELU and SiLU would not vanish for large negative inputs."""
    [[got]] = model(one_op(name, ["?xf32"], "?xf32")).results([X])
    assert (got.min(), got.max()) == (low, 1)
    assert (got == np.where(X > 0, 1, low))[abs(X) >= start].all()
