// break, continue and return, nested in each other, with results of every kind leaving a loop.
functions {
  vector first_above(vector v, real cut) {
    for (i in 1:size(v)) if (v[i] > cut) return v[1:i] * v[i];
    return v[1:2];
  }
  tuple(int, matrix) search(matrix m, real cut) {
    for (i in 1:rows(m)) {
      for (j in 1:cols(m)) {
        if (i == j) continue;
        if (m[i, j] > cut) return (i * 10 + j, m * m[i, j]);
        if (j > i + 1) break;
      }
    }
    return (0, m);
  }
  real halve(real x) {
    real y = abs(x) + 3;
    while (1) {
      y /= 2;
      if (y < 0.4) {
        if (y > 0.3) return y;
        y *= 1.7;
        if (y < 0.45) return -y;
      }
    }
  }
  void tally_lp(vector v) {
    for (e in v) {
      if (e > 1.5) return;
      if (e < 0) continue;
      target += -square(e);
    }
    target += v[1];
  }
  real ladder(real x) {
    real y = x;
    if (x > -0.5) {
      y *= 2;
      if (x > 0.1) return sin(y);
      y += 1;
    } else if (x < -1) {
      return cos(y);
    }
    {
      real z = y * y;
      if (z > 0.5) return z;
    }
    return exp(y);
  }
  array[] real ragged(real x, int n) {
    int i = 0;
    while (i < n) {
      i += 1;
      array[i] real a = rep_array(x * i, i);
      if (sum(a) > 1 || i == 4) return a;
    }
    reject("unreachable");
  }
}
data {
  int N;
  array[N] int k;
  vector[N] x;
}
parameters {
  vector[N] b;
  matrix[3, 3] m;
}
transformed parameters {
  tuple(real, matrix[3, 3]) found = search(m, 0.1).1 > 0 ? search(m, 0.1) : search(-m, 0.1);
}
model {
  target += sum(first_above(b + x, 0.9)) + found.1 * sum(found.2) + halve(b[1]) + halve(b[2]);
  tally_lp(b + x);
  tally_lp(b);
  for (i in 1:N) target += ladder(b[i]) + ladder(m[1, 1] * i);
  target += sum(ragged(b[3], 6));
  real s = 0;
  for (i in 1:N) {
    if (k[i] == 1) continue;
    int j = 0;
    while (j < k[i]) {
      j += 1;
      if (j == 2) continue;
      if (b[j] > 0.5) break;
      s += b[j] * x[i];
    }
    if (s > 1.0) break;
    s *= 0.9;
  }
  target += s;
  int last = 2;
  for (i in 1:last) {
    if (last < 5) last += 1;
    target += i * b[i];
  }
  real order = 0;
  for (e in m) order = 0.5 * order + e;
  target += order;
}
