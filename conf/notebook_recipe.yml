# Close to the usual notebook recipe: XGBoost in the wrappers, ten picks each, and a plain majority.
vote:
  rule: majority
sampling:
  scheme: bootstrap               # repeats are carried as weights, so they cannot pass for signal
  replicates: 5
beta:
  top: 10
sfs:
  direction: backward
  n: 10
rfe:
  estimator: xgboost
  step_size: 2
  folds: 5
boruta:
  estimator: xgboost
  engine: borutapy
boruta_shap:
  estimator: xgboost
