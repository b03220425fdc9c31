"""From images to what a learner sees."""
