// Matrices in compressed sparse rows: the values `w`, their columns `v`, and where each row starts in both, `u`.

void check_sparse(int m, int n, vector w, array[] int v, array[] int u) {
  check_positive("m", m);
  check_positive("n", n);
  check_size_match("m + 1", m + 1, "u", size(u));
  check_size_match("w", size(w), "v", size(v));
  check_size_match("the last of u, less 1", u[m + 1] - 1, "v", size(v));
  check_index("an element of v", v, n);
}

vector csr_matrix_times_vector(int m, int n, vector w, array[] int v, array[] int u, vector b) {
  check_sparse(m, n, w, v, u);
  check_size_match("n", n, "b", size(b));
  return [sum__({w[k] * b[v[k]] for k in u[i]:(u[i + 1] - 1)}) for i in 1:m]';
}

matrix csr_to_dense_matrix(int m, int n, vector w, array[] int v, array[] int u) {
  check_sparse(m, n, w, v, u);
  matrix[m, n] A = rep_matrix(0.0, m, n);
  for (i in 1:m) {
    for (k in u[i]:(u[i + 1] - 1)) A[i, v[k]] = w[k];
  }
  return A;
}

array[] int csr_extract_u(matrix A) {
  return cumulative_sum({i == 0 ? 1 : sum__({A[i, j] != 0 for j in 1:cols(A)}) for i in 0:rows(A)});
}

any csr_extract(matrix A) {
  array[rows(A) + 1] int u = csr_extract_u(A);
  int count = u[rows(A) + 1] - 1;
  vector[count] w = zeros_vector(count);
  array[count] int v = zeros_int_array(count);
  int k = 0;
  for (i in 1:rows(A)) {
    for (j in 1:cols(A)) {
      if (A[i, j] != 0) {
        k += 1;
        w[k] = A[i, j];
        v[k] = j;
      }
    }
  }
  return (w, v, u);
}

vector csr_extract_w(matrix A) { return csr_extract(A).1; }

array[] int csr_extract_v(matrix A) { return csr_extract(A).2; }
