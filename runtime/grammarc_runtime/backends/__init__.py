"""Adapters that put one small protocol in front of any model."""
