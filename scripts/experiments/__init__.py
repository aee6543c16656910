"""Reruns the experiments of the DOFIA and MINI papers. See docs/experiments.md."""
