"""What a pipeline declares, checked and put in order."""
