"""Sensorimotor control under delay and noise."""
