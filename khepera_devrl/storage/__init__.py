"""Recordings, checkpoints and run folders."""
