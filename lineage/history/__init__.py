"""Looking at stored runs and moving between them. None of this needs the pipeline."""
