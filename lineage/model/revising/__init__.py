"""`Model.revise`: code finds what is out of date, the model writes edits, and code applies them."""
