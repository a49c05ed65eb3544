"""Linear models: their design matrices, their solvers and their standard errors."""
