// Does soaking help seeds to germinate? Trays differ, so each has an effect of its own. The data is made up.
data {
  int<lower=0> trays;
  array[trays] int<lower=0> sown;
  array[trays] int<lower=0, upper=sown> germinated;
  vector<lower=0, upper=1>[trays] soaked;
}
parameters {
  real baseline;  // the log odds for dry seeds in a typical tray
  real soaking;
  real<lower=0> tray_sd;
  vector[trays] tray_z;
}
model {
  baseline ~ normal(0, 1.5);
  soaking ~ normal(0, 1);
  tray_sd ~ normal(0, 0.5);
  tray_z ~ std_normal();
  germinated ~ binomial_logit(sown, baseline + soaking * soaked + tray_sd * tray_z);
}
generated quantities {
  real dry_rate = inv_logit(baseline);
  real soaked_rate = inv_logit(baseline + soaking);
}
