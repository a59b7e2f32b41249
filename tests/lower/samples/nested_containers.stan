// Arrays of tuples in two dims, complex containers, promotions, and bounds that are containers.
functions {
  real weigh(array[] real a) {
    real total = 0;
    for (i in 1:size(a)) total += i * a[i];
    return total;
  }
  real weigh(matrix a) { return weigh(to_array_1d(a)); }
  real weigh(tuple(real, array[] complex) t) { return t.1 * get_real(t.2[1]) + get_imag(t.2[2]) + abs(t.2[2]); }
  vector power(vector v, int n) {
    if (n == 0) return v;
    return append_row(power(v[2:] * v[1], n - 1), n);
  }
  real deep_lp(real x, int n) {
    target += -square(x) * n;
    return n == 0 ? x : deep_lp(sin(x), n - 1);
  }
  int is_odd(int n);
  int is_even(int n) { return n == 0 ? 1 : is_odd(n - 1); }
  int is_odd(int n) { return n == 0 ? 0 : is_even(n - 1); }
}
data {
  array[3] int idx;
  array[2] complex z;
  array[2, 2] tuple(int<lower=1>, vector[2]) grid;
  vector[2] lo;
}
transformed data {
  array[2] tuple(real, array[2] int) table = {(1, {1, 2}), (2.5, {2, 1})};
  int K = sum(idx) %/% 2 + is_even(4) - is_odd(3);
}
parameters {
  array[2, 3] tuple(real<lower=0>, array[2] complex_vector[2], matrix<upper=1>[2, 3]) t;
  complex_matrix[2, 3] c;
  array[2] vector<lower={lo, lo - 1}, upper=3>[2] v;
  matrix<offset=to_matrix({{1, 2}, {3, 4}}), multiplier=t[1, 1].1>[2, 2] w;
  array[2, 2] simplex[K] p;
  array[2] cholesky_factor_cov[3, 2] L;
  vector[K] u;
}
transformed parameters {
  array[2, 3] tuple(real, array[2] complex_vector[2], matrix[2, 3]) s = t;
  s[1, 2].2[2][1] = c[2, 1] * z[1];
  s[2][3].3[:, 2] = v[1];
  s[2, 1:2] = s[1, 2:3];
  s[1, 1].3[2, idx] = u';
  s[2, 3].1 *= 3;
  array[2, 3] real a = {{1, 2, 3}, {4, 5, 6}};
  a[:, 2] = to_array_1d(v[2]);
  a[2] = a[1, idx];
  a[{2, 1}, 2:] = a[:, :2];
  matrix[3, 3] m = [u', [1, 2, 3], u[idx]'];
  m[idx, 2:3] += m[:, 1:2];
  m[2] .*= m[:, 1]';
  m = m';
  m *= m;
  complex_row_vector[2] r = [u[1], z[2]];
  r[2] += 1i;
  r *= 2.0;
  vector[0] none = u[3:2];
}
model {
  for (i in 1:2) {
    for (j in 1:3) {
      target += (i + 2 * j) * (s[i, j].1 + weigh(s[i, j].3) + get_imag(s[i, j].2[2][1]) - get_real(s[i, j].2[1, 2]));
    }
    for (j in 1:2) target += dot_product(grid[i, j].2, v[grid[i, j].1]) + p[i, j, table[i].2[j]] * table[j].1;
    target += weigh(a[i]) + weigh(L[i]) * i;
  }
  target += weigh(get_real(c)) - weigh(get_imag(c')) + weigh(w) + weigh(m) + weigh((2, {u[1], r[2]})) + sum(none);
  target += weigh(idx) * u[1] + weigh(to_array_1d(power(u, 2))) + deep_lp(u[2], 3);
}
generated quantities {
  array[2, 2] tuple(int, vector[2]) copy = grid;
  array[2] complex promoted = idx[1:2];
  real unset;
  int count = dims(p)[3] + num_elements(c) + size(v);
}
