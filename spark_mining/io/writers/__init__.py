"""Writes results to files and tables without ever costing the earlier output."""
