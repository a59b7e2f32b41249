// Would new trays, drawn from the fit, differ among themselves as much as the real ones did?
data {
  int<lower=0> trays;
  array[trays] int<lower=0> sown;
  array[trays] int<lower=0, upper=sown> germinated;
  vector[trays] soaked;
}
parameters {
  real baseline;
  real soaking;
  real<lower=0> tray_sd;
  vector[trays] tray_z;
}
generated quantities {
  int is_more_spread;
  {
    vector[trays] effect = to_vector(normal_rng(zeros_vector(trays), tray_sd));
    array[trays] int again = binomial_rng(sown, inv_logit(baseline + soaking * soaked + effect));
    is_more_spread = sd(to_vector(again) ./ to_vector(sown)) > sd(to_vector(germinated) ./ to_vector(sown));
  }
}
