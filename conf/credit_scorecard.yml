# A short list for a scorecard, checked out of time.
#   fs-spark run --config conf/credit_scorecard.yml --input applications.parquet --output out/
target: defaulted
exclude: [application_id]
keep: [bureau_score]              # policy wants it, whatever the vote says
categorical: [product_code]       # numbers that are really codes
special_values:                   # each code gets a bin, and stays out of quantiles and correlations
  months_since_arrears: [-9, 999]

weight: sample_weight             # such as reject-inference weights
group: customer_id                # a customer never straddles a fold or the hold-out
time: applied_on                  # the latest periods are the hold-out; PSI and IV are stored by period
max_features: 15

iv:
  bins: 20
  monotonic: true
