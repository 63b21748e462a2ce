"""Collecting, verifying and transferring stores."""
