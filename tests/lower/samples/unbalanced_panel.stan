// Correlated residuals in groups of unequal size, where groups that share their times share a factor.
functions {
  int same(array[] int a, array[] int b) {
    if (size(a) != size(b)) return 0;
    for (i in 1:size(a)) {
      if (a[i] != b[i]) return 0;
    }
    return 1;
  }
  array[] vector split(vector long, int n, array[] int wanted) {
    int m = rows(long) %/% n;
    array[sum(wanted)] vector[n] out;
    int j = 1;
    for (i in 1:m) {
      if (wanted[i] == 1) {
        out[j] = long[((i - 1) * n + 1):(i * n)];
        j += 1;
      }
    }
    return out;
  }
  matrix ar_factor(real rho, int n) {
    matrix[n, n] C = diag_matrix(rep_vector(1, n));
    vector[n - 1] powers;
    for (i in 2:n) {
      powers[i - 1] = pow(rho, i - 1);
      for (j in 1:(i - 1)) {
        C[i, j] = powers[i - j];
        C[j, i] = C[i, j];
      }
    }
    return cholesky_decompose(C ./ (1 - rho ^ 2));
  }
  real shared_lpdf(vector y, vector mu, real sigma, matrix L, array[] int nobs, array[] int begin, array[] int end,
                   array[,] int times) {
    int I = size(nobs);
    array[I] int done = rep_array(0, I);
    vector[I] lp = rep_vector(0, I);
    matrix[rows(L), rows(L)] Cov = multiply_lower_tri_self_transpose(sigma * L);
    int i = 1;
    while (sum(done) != I) {
      array[nobs[i]] int at = times[i, 1:nobs[i]];
      matrix[nobs[i], nobs[i]] Li;
      if (same(at, linspaced_int_array(rows(L), 1, rows(L)))) Li = sigma * L;
      else Li = cholesky_decompose(Cov[at, at]);
      for (j in i:I) {
        if (done[j] == 0 && same(times[j], times[i])) {
          done[j] = 1;
          lp[j] = multi_normal_cholesky_lpdf(y[begin[j]:end[j]] | mu[begin[j]:end[j]], Li);
        }
      }
      while (done[i] == 1 && i != I) i += 1;
    }
    return sum(lp);
  }
  real noisy_lpdf(vector y, real nu, vector mu, data vector se2, matrix L, array[] int nobs, array[] int begin,
                  array[] int end) {
    vector[size(nobs)] lp;
    for (i in 1:size(nobs)) {
      matrix[nobs[i], nobs[i]] S = multiply_lower_tri_self_transpose(L[1:nobs[i], 1:nobs[i]]);
      S += diag_matrix(se2[begin[i]:end[i]]);
      lp[i] = multi_student_t_lpdf(y[begin[i]:end[i]] | nu, mu[begin[i]:end[i]], S);
    }
    return sum(lp);
  }
}
data {
  int I;
  int T;
  int N;
  array[I] int nobs;
  array[I] int begin;
  array[I] int end;
  array[I, T] int times;
  vector[N] y;
  vector[N] se2;
}
parameters {
  vector[N] mu;
  real<lower=0> sigma;
  real<lower=-1, upper=1> rho;
  cholesky_factor_corr[T] L;
  real<lower=1> nu;
}
transformed parameters {
  matrix[T, T] A = ar_factor(rho, T);
  vector[N] err;
  for (i in 1:I) err[begin[i]:end[i]] = sigma * A[1:nobs[i], 1:nobs[i]] * mu[begin[i]:end[i]];
}
model {
  target += shared_lpdf(y | err, sigma, L, nobs, begin, end, times);
  target += noisy_lpdf(y | nu, mu, se2, A, nobs, begin, end);
  target += multi_normal_cholesky_lpdf(split(y[1:8], 2, {1, 0, 1, 1}) | split(mu[1:8], 2, {0, 1, 1, 1}), A[1:2, 1:2]);
}
