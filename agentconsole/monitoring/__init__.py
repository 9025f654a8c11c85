"""Whether the console is well: probes, metrics, and the checks behind `doctor`."""
