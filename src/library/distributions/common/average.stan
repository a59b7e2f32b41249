// The log of the average of exp(log_f(x, args...)) from `low` to `high`, by the 32-point Gauss-Legendre rule.
// It is exact to rounding for a smooth, monotone function that falls by up to exp(-40).
real log_average(any log_f, real low, real high, any... args) {
  // The rule is symmetric: these are its positive nodes on [-1, 1], and half their weights.
  array[16] real nodes = {
    0.04830766568773832, 0.1444719615827965, 0.23928736225213706, 0.33186860228212767, 0.42135127613063533,
    0.5068999089322294, 0.5877157572407623, 0.6630442669302152, 0.7321821187402897, 0.7944837959679424,
    0.84936761373257, 0.8963211557660521, 0.9349060759377397, 0.9647622555875064, 0.9856115115452684,
    0.9972638618494816};
  array[16] real weights = {
    0.0482700442573639, 0.04781936003963743, 0.04692219954040228, 0.045586939347881945, 0.043826046502201906,
    0.041655962113473374, 0.039096947893535156, 0.03617289705442425, 0.032911111388180925, 0.029342046739267772,
    0.025499029631188087, 0.02141794901111334, 0.017136931456510716, 0.01269603265463103, 0.008137197365452835,
    0.003509305004735048};
  return log_sum_exp({log(weights[i %/% 2 + 1])
                      + log_f(0.5 * (low + high + (i % 2 == 0 ? high - low : low - high) * nodes[i %/% 2 + 1]), args...)
                      for i in 0:31});
}
