"""The ordered probit distribution, whose gradient CmdStan approximates."""

from mpmath import mp, mpf


def ordered_probit_lpmf(y: int, eta: mpf, cuts: list[mpf]) -> mpf:
    ends = [-mp.inf, *cuts, mp.inf]
    return mp.log(mp.ncdf(ends[y] - eta) - mp.ncdf(ends[y - 1] - eta))


FUNCTIONS = {"ordered_probit_lpmf": ordered_probit_lpmf}
