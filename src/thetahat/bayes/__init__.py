"""Posteriors: conjugate, by quadrature, by importance sampling, and by Laplace's approximation."""
