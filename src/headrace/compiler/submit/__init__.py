"""`headrace submit`: checks a run, starts it and follows it."""
