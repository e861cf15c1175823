"""What Headrace changes in kfp's DSL and compiler, where they would fail or write a wrong pipeline."""
