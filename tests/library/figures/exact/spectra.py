"""The summaries of complex decompositions in tables/spectra.stan."""

from mpmath import matrix, mp, mpc, mpf

Rows = list[list[mpf]]


def joined(real: Rows, imaginary: Rows) -> matrix:
    return matrix(real) + 1j * matrix(imaginary)


def parts(values: matrix) -> Rows:
    return [[mp.re(z), mp.im(z)] for z in values]


def mixture(basis: matrix, values: list[mpc]) -> Rows:
    weights = [value / mp.norm(basis.column(j)) ** 2 for j, value in enumerate(values)]
    return parts(basis.apply(lambda z: abs(z) ** 2) * matrix(weights))


def eigen_summary(a: matrix) -> Rows:
    values, vectors = mp.eig(matrix(a))
    return mixture(vectors, values)


def hermitian_summary(real: Rows, imaginary: Rows) -> Rows:
    a = joined(real, imaginary)
    values, vectors = mp.eighe(a * a.H)
    return mixture(vectors, [mp.sqrt(value) for value in values])


def svd_summary(real: Rows, imaginary: Rows) -> Rows:
    u, s, v_adjoint = mp.svd_c(joined(real, imaginary))
    return parts(u * v_adjoint) + mixture(u, list(s))


def schur_summary(real: Rows, imaginary: Rows) -> Rows:
    a = joined(real, imaginary)
    return parts(a * a)


FUNCTIONS = {
    "real_eigen_summary": eigen_summary,
    "eigen_summary": lambda real, imaginary: eigen_summary(joined(real, imaginary)),
    "hermitian_summary": hermitian_summary,
    "svd_summary": svd_summary,
    "schur_summary": schur_summary,
}
