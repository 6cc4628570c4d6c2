"""Simulated experts and audits."""
