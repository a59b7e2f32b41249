// Stan's hints at parallel work. The compiler finds that work itself, so these only say what is computed.

real reduce_sum(any f, any x, int grainsize, any... args) {
  check_positive("grainsize", grainsize);
  return size(x) == 0 ? 0.0 : f(x, 1, size(x), args...);
}

real reduce_sum_static(any f, any x, int grainsize, any... args) { return reduce_sum(f, x, grainsize, args...); }

vector map_rect(any f, vector common, array[] vector own, array[,] real x_r, array[,] int x_i) {
  int n = size(own);
  check_size_match("Job parameters", n, "Real data", size(x_r));
  check_size_match("Job parameters", n, "Integer data", size(x_i));
  any sizes = sizes__({f(common, own[j], x_r[j], x_i[j]) for j in 1:n});
  if (rank__(sizes) == 0) {
    any results = {f(common, own[j], x_r[j], x_i[j]) for j in 1:n};
    return [results[k %/% sizes + 1, k % sizes + 1] for k in 0:(n * sizes - 1)]';
  } else {
    // Padded to one size, the shards stay independent.
    int width = n == 0 ? 0 : max(sizes);
    any results = {padded(f(common, own[j], x_r[j], x_i[j]), width) for j in 1:n};
    any places = ragged_places(sizes);
    return [results[places[k, 1], places[k, 2]] for k in 1:size(places)]';
  }
}

vector padded(vector x, int width) { return [k <= size(x) ? x[k] : 0.0 for k in 1:width]'; }

// For each element of rows with these sizes, laid end to end: its row, and its place there.
array[,] int ragged_places(array[] int sizes) {
  int total = sum__(sizes);
  array[total, 2] int places = rep_array(0, total, 2);
  int before = 0;
  for (j in 1:size(sizes)) {
    for (k in 1:sizes[j]) places[before + k] = {j, k};
    before += sizes[j];
  }
  return places;
}
