// Precedence, promotion, short circuits and compound assignments.
functions {
  real kind(int x) { return 1; }
  real kind(real x) { return 2; }
  real kind(complex x) { return 3; }
  real kind(array[] real x) { return 4; }
  real kind(vector x) { return 5; }
  int noisy_lp(int n) {
    target += 0.125;
    return n;
  }
  real half(real x) { return x / 2; }
  real whole(int n) { return n; }
}
data {
  int a;
  int b;
  vector[3] x;
  int flag;
  array[2, 3] int g;
}
parameters {
  vector[3] v;
  matrix[2, 2] m;
  real<lower=0> s;
}
transformed parameters {
  array[12] real r = {-b ^ 2, b ^ -1, b ^ b ^ 3, a / b, a % b, a %/% -b, half(a), whole(a) / b, (flag ? 1.0 : a) / b,
                      !a + !flag, a < b == 1, -s ^ 2};
  array[5] real kinds = {kind(a), kind(flag ? s : a), kind(1i), kind(g[1]), kind(x)};
  vector[3] w = 2 ./ x .* v - v / 4 + (-v) .^ 2 + 2 .^ v + s .^ x;
  row_vector[2] left = v[1:2]' / m;
  vector[2] right = m \ v[2:3];
  matrix[2, 2] q = m / (m' + 3) + 1 ./ (m + 5) + (1 - m) .* m + m .^ 2 + 3 / (m - 4);
  q -= 1;
  q /= s;
  q ./= m + 7;
  q *= 2;
  w += s;
  w .*= x;
  w /= b;
  left *= m;
  array[2, 3] real promoted = g;
  promoted[1, 2] /= 4;
  array[3] real powers = pow(g[1], s);
  array[2] vector[3] bent = exp({v, x});
  array[2] vector[3] mixed = fmax(bent, 1.1);
}
model {
  int n = a;
  int two = 2, three = two + 1;
  n /= b;
  n *= three;
  n -= 1;
  if (flag && noisy_lp(1)) target += 100;
  if (v[1] > 0 || noisy_lp(0)) target += v[2];
  if (flag && x[7] > 0) target += 100;
  target += (v[3] > 0 ? noisy_lp(2) : s) * n;
  target += (v[1] > v[2]) + (v[2] != 0) * v[1] + (s >= 1 && s <= 2) * s;
  target += g;
  target += bent;
  target += mixed;
  target += q;
  target += powers;
  target += to_vector(r) * s;
  target += abs(g[1, 1] - 9) * v[1] + max(g[2]) * v[2] + min(a, b) * v[3] + sum(g[:, 2]) + mean(g[1]) * s;
  profile("parts") {
    real inner = sum(w) + sum(left) + sum(right);
    target += -square(inner) / 100;
  }
  target += (v[1] > 0 ? v[1:2] : v)[2] + size(v[2] > 0 ? x[2:] : x) * s;
  target += dot_product(to_vector(kinds), rep_vector(s, 5)) + promoted[1, 2] * s;
}
