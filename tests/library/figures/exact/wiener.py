"""The Wiener first-passage distribution, by its series for long times, which can be integrated term by term."""

from collections.abc import Callable

from mpmath import mp, mpf


def series(weight: Callable[[mpf], mpf], y: mpf, a: mpf, t0: mpf, w: mpf, v: mpf) -> mpf:
    """The density is a sum of exponentials in time. Each is multiplied by the weight of its rate."""
    t = y - t0
    terms = range(1, 3 + int(a / mp.pi * mp.sqrt(2 * mp.prec / t)))
    rates = {k: (v * v + (k * mp.pi / a) ** 2) / 2 for k in terms}
    total = mp.fsum(k * mp.sinpi(k * (1 - w)) * weight(rate) * mp.exp(-rate * t) for k, rate in rates.items())
    return mp.pi / a**2 * mp.exp(v * a * (1 - w)) * total


def lpdf(y: mpf, a: mpf, t0: mpf, w: mpf, v: mpf, sv: mpf = 0) -> mpf:
    t, gap = y - t0, a * (1 - w)
    blur = 1 + sv * sv * t
    by_drift = ((sv * gap) ** 2 + 2 * gap * v - v * v * t) / (2 * blur) - mp.log(blur) / 2
    return by_drift + mp.log(abs(series(lambda rate: 1, y, a, t0, w, 0)))


def beyond(y: mpf, a: mpf, t0: mpf, w: mpf, v: mpf) -> mpf:
    return series(lambda rate: 1 / rate, y, a, t0, w, v)


def lcdf(y: mpf, a: mpf, t0: mpf, w: mpf, v: mpf) -> mpf:
    return mp.log(abs(mp.expm1(-2 * v * a * w) / mp.expm1(-2 * v * a) - beyond(y, a, t0, w, v)))


FUNCTIONS = {"wiener_lpdf": lpdf, "wiener_lcdf_unnorm": lcdf, "wiener_lccdf_unnorm": lambda *x: mp.log(beyond(*x))}
