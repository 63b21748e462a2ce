"""The built-in `memo`: a policy memo on expanding telehealth."""
