"""Wires a learner to a world: loops, evaluation and reports."""
