"""The developmental learner: a DSOM, a linear readout, and their growth."""
