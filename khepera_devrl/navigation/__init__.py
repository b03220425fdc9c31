"""Lehnert et al.'s navigation agent: networks, losses, trainers and the policy."""
