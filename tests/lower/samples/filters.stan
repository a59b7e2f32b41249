// State that is a matrix or a tuple, carried through time, with rows read before and after they are written.
functions {
  tuple(vector, matrix, real) correct(tuple(vector, matrix) state, vector y, matrix R) {
    matrix[2, 2] S = state.2 + R;
    matrix[2, 2] gain = mdivide_right_spd(state.2, S);
    return (state.1 + gain * (y - state.1), symmetrize_from_lower_tri(state.2 - gain * state.2),
            multi_normal_lpdf(y | state.1, S));
  }
}
data {
  int T;
  array[T] vector[2] y;
  array[T] int seen;
}
parameters {
  matrix[2, 2] A;
  cov_matrix[2] Q;
  vector<lower=0>[2] r;
  array[3] simplex[3] G;
  ordered[3] level;
}
transformed parameters {
  array[T] tuple(vector[2], matrix[2, 2]) path;
  vector[T] lp = rep_vector(0, T);
  for (t in 1:T) {
    path[t] = t == 1 ? (rep_vector(0, 2), Q) : (A * path[t - 1].1, quad_form_sym(path[t - 1].2, A') + Q);
    if (!seen[t]) continue;
    vector[2] m;
    matrix[2, 2] P;
    real term;
    (m, P, term) = correct(path[t], y[t], diag_matrix(r));
    path[t].1 = m;
    path[t].2 = P;
    lp[t] = term;
  }
}
model {
  matrix[T, 3] back;
  back[T] = rep_row_vector(0, 3);
  for (step in 1:(T - 1)) {
    int t = T - step;
    row_vector[3] later = back[t + 1];
    for (j in 1:3) back[t, j] = log_sum_exp(log(G[j]) + later' - square(level - y[t, 1]));
    back[t + 1] = back[t] - later;
  }
  target += sum(lp) + log_sum_exp(back[1]) + sum(sin(back));
  array[2] vector[2] swap = {r, level[2:]};
  for (t in 1:T) swap = {swap[2], 0.5 * (swap[1] + swap[2] .* y[t])};
  target += dot_product(swap[1], swap[2]);
}
generated quantities {
  array[T] int best;
  {
    array[T, 3] int from;
    array[T, 3] real score;
    for (k in 1:3) score[1, k] = -square(level[k] - y[1, 1]);
    for (t in 2:T) {
      for (k in 1:3) {
        score[t, k] = negative_infinity();
        for (j in 1:3) {
          real s = score[t - 1, j] + log(G[j, k]) - 9 * square(level[k] - y[t, 1]);
          if (s > score[t, k]) {
            from[t, k] = j;
            score[t, k] = s;
          }
        }
      }
    }
    for (k in 1:3) if (score[T, k] == max(score[T])) best[T] = k;
    for (t in 1:(T - 1)) best[T - t] = from[T - t + 1, best[T - t + 1]];
  }
}
