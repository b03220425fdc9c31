"""The navigation agent at work: training runs, scores and the way to Lab."""
