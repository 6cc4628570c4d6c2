"""Evaluating predictions against gold labels: metrics, reports and plots."""
