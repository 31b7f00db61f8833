"""Accuracy against time: every method, and the baselines, on six tasks."""
