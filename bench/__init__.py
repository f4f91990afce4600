"""Builds neglected tables and measures neve on them beside other engines."""
