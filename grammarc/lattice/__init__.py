"""Sums and maxima over all the valid outputs of one length."""
