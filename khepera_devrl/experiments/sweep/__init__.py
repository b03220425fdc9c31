"""Grids of settings and seeds, run on this machine or on a Ray cluster."""
