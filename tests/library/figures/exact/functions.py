"""Stan's scalar functions, by their definitions."""

from collections.abc import Callable

from mpmath import mp, mpf


def log1m_exp(x: mpf) -> mpf:
    return mp.log(-mp.expm1(x)) if x > -1 else mp.log1p(-mp.exp(x))


def inv_logit(x: mpf) -> mpf:
    return 1 / (1 + mp.exp(-x))


def root(function: Callable[[mpf], mpf], low: mpf, high: mpf) -> mpf:
    """Of an increasing function."""
    for _ in range(70):
        middle = mpf(low + high) / 2
        low, high = (middle, high) if function(middle) < 0 else (low, middle)
    return mp.findroot(function, (low, high), verify=False)


def normal_log_quantile(log_p: mpf) -> mpf:
    if log_p > -0.5:
        return -normal_log_quantile(log1m_exp(log_p))
    return root(lambda x: mp.log(mp.ncdf(x)) - log_p, -mp.sqrt(-2 * log_p) - 1, 1)


def inc_beta(a: mpf, b: mpf, x: mpf) -> mpf:
    """By a series of positive terms, in the nearer tail."""
    if x * (a + b + 2) > a + 1:
        return 1 - inc_beta(b, a, 1 - x)
    term, total, k = mpf(1), mpf(0), 0
    while abs(term) > mp.eps * total:
        total, term, k = total + term, term * x * (a + b + k) / (a + 1 + k), k + 1
    return x**a * (1 - x) ** b / (a * mp.beta(a, b)) * total


def gamma_p(a: mpf, x: mpf) -> mpf:
    if x > 2 * a + 10:
        return 1 - gamma_q(a, x)
    return x**a * mp.exp(-x) / mp.gamma(a + 1) * mp.hyp1f1(1, a + 1, x, maxterms=10**6)


def gamma_q(a: mpf, x: mpf) -> mpf:
    return mp.gammainc(a, x, mp.inf, regularized=True) if x > 2 * a + 10 else 1 - gamma_p(a, x)


def owens_t(h: mpf, a: mpf) -> mpf:
    scaled = mp.quad(lambda angle: mp.exp(-((h * mp.tan(angle)) ** 2) / 2), mp.linspace(0, mp.atan(a), 5))
    return mp.exp(-h * h / 2) * scaled / (2 * mp.pi)


SAME_NAME = "sqrt cbrt exp expm1 log log1p log10 sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh"

FUNCTIONS = {
    **{name: getattr(mp, name) for name in [*SAME_NAME.split(), "erf", "erfc", "hypot", "digamma", "beta", "ldexp"]},
    "pow": mp.power,
    "exp2": lambda x: mp.power(2, x),
    "log2": lambda x: mp.log(x, 2),
    "log1m": lambda x: mp.log1p(-x),
    "inv_sqrt": lambda x: 1 / mp.sqrt(x),
    "inv_logit": inv_logit,
    "logit": lambda p: mp.log(p / (1 - p)),
    "inv_cloglog": lambda x: -mp.expm1(-mp.exp(x)),
    "log1p_exp": lambda x: mp.log1p(mp.exp(x)),
    "log1m_exp": log1m_exp,
    "log_inv_logit": lambda x: -mp.log1p(mp.exp(-x)),
    "log1m_inv_logit": lambda x: -mp.log1p(mp.exp(x)),
    "log_inv_logit_diff": lambda x, y: mp.log(inv_logit(x) * inv_logit(-y) * -mp.expm1(y - x)),
    "log_sum_exp": lambda x, y: mp.log(mp.exp(x) + mp.exp(y)),
    "log_diff_exp": lambda x, y: mp.log(mp.exp(x) - mp.exp(y)),
    "log_mix": lambda theta, x, y: mp.log(theta * mp.exp(x) + (1 - theta) * mp.exp(y)),
    "Phi": mp.ncdf,
    "inv_Phi": lambda p: normal_log_quantile(mp.log(p)),
    "std_normal_qf": lambda p: normal_log_quantile(mp.log(p)),
    "std_normal_log_qf": normal_log_quantile,
    "inv_erfc": lambda x: -normal_log_quantile(mp.log(x / 2)) / mp.sqrt(2),
    "owens_t": owens_t,
    "tgamma": mp.gamma,
    "lgamma": lambda x: mp.loggamma(x).real,
    "trigamma": lambda x: mp.psi(1, x),
    "lmgamma": lambda k, x: k * (k - 1) * mp.log(mp.pi) / 4 + sum(mp.loggamma(x - j / 2) for j in range(k)),
    "lbeta": lambda a, b: mp.log(mp.beta(a, b)),
    "lchoose": lambda n, k: mp.log(mp.binomial(n, k)),
    "rising_factorial": mp.rf,
    "falling_factorial": mp.ff,
    "log_rising_factorial": lambda x, n: mp.log(mp.rf(x, n)),
    "log_falling_factorial": lambda x, n: mp.log(mp.ff(x, n)),
    "gamma_p": gamma_p,
    "gamma_q": gamma_q,
    "inc_beta": inc_beta,
    "inv_inc_beta": lambda a, b, p: inv_logit(root(lambda t: mp.log(inc_beta(a, b, inv_logit(t)) / p), -700, 70)),
    "bessel_first_kind": mp.besselj,
    "bessel_second_kind": mp.bessely,
    "modified_bessel_first_kind": mp.besseli,
    "modified_bessel_second_kind": mp.besselk,
    "log_modified_bessel_first_kind": lambda v, z: mp.log(mp.besseli(v, z)),
    "lambert_w0": mp.lambertw,
    "lambert_wm1": lambda x: mp.lambertw(x, -1).real,
    "rep_array": lambda x, n: [x] * n,
    "hypergeometric_1F0": lambda a, z: (1 - z) ** -a,
    "hypergeometric_2F1": mp.hyp2f1,
    "hypergeometric_3F2": mp.hyper,
    "hypergeometric_pFq": mp.hyper,
}
