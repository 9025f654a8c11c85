"""The console's health: probes, metrics, and the checks behind `doctor`."""
