"""Reads PowerCenter's XML exports."""
