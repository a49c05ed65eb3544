"""What `genhuber.xgboost` and `genhuber.lightgbm` are made of."""
