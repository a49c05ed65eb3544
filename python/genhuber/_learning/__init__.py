"""What the estimators and the objectives are made of."""
