// A change of one coordinate that evens out a skewed marginal.
//
// A positive parameter may pile up at 0 and yet have a firm upper limit. Its logarithm then has a long tail
// on one side and a cliff on the other, and no one step suits both. So the chain moves in t, where the
// parameter is a multiple of softplus(t). That is the logarithm below a knee, and the parameter itself above
// it.
#pragma once

namespace stanpede::inference {

// x = knee + direction log(softplus(t))
struct Softplus {
  struct Local {
    // Of a log density's slopes by x and by t, each from the other. That by t has the determinant's share.
    double slope_by_t(double by_x) const { return (by_x * derivative) + log_derivative_slope; }
    double slope_by_x(double by_t) const { return (by_t - log_derivative_slope) / derivative; }

    double x;
    double derivative;
    double log_derivative_slope;
  };

  Local at(double t) const;
  double inverse(double x) const;

  double knee = 0;
  double direction = 1;  // or -1, if the cliff is on the left
};

}  // namespace stanpede::inference
