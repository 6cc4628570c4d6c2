"""Sampling, the training recipes, calibration and early-exit fitting."""
