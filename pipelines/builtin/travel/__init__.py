"""`travel`: a dialogue that plans a trip."""
